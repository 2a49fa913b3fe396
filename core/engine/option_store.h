// The values that the user has given to the options of one stage or element.
#pragma once

#include <atomic>
#include <mutex>
#include <span>

#include "core/engine/option.h"

namespace dsp {

/// Any thread may use it.
class OptionStore {
 public:
  /// `options` must outlive the store.
  explicit OptionStore(std::span<const Option> options = {}) { describe(options); }
  void describe(std::span<const Option> options);

  [[nodiscard]] std::span<const Option> options() const { return options_; }
  /// Underscores count as hyphens. Throws, with the names that there are, if no option has this one.
  [[nodiscard]] std::size_t index_of(std::string_view name) const;

  /// The last value that was set, even if it waits for the next start.
  [[nodiscard]] std::optional<OptionValue> get(std::size_t index) const;
  /// An empty value brings the default back. Between `start` and `stop`, this throws if the value is invalid
  /// or cannot take effect now.
  void set(std::size_t index, const std::optional<OptionValue>& value);

  /// Checks all values, and freezes those that cannot change while playing.
  void start();
  /// The same, with these values in place of those that were set.
  void start(const OptionValues& values);
  void stop();
  /// The values that the stage runs with, or would start with.
  [[nodiscard]] OptionValues current() const;
  /// Whether `current` has changed since the last call, or since the start.
  bool take_change() { return has_changed_.exchange(false); }

 private:
  std::span<const Option> options_;
  mutable std::mutex lock_;
  OptionValues wanted_;
  std::optional<OptionValues> running_;
  std::atomic<bool> has_changed_ = false;
};

}  // namespace dsp
