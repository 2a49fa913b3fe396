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

  /// The value in force. Before the start, that is the last one that was set.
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
  bool take_change() { return !take_changes().empty(); }
  /// The same, as the indices of the options that were set, in the order in which they were first set.
  std::vector<std::size_t> take_changes();
  /// Puts an earlier value back in place of one that was refused, unless the option has been set again since.
  void revert(std::size_t index, const std::optional<OptionValue>& earlier);

 private:
  std::span<const Option> options_;
  mutable std::mutex lock_;
  OptionValues wanted_;
  std::optional<OptionValues> running_;
  std::vector<std::size_t> changed_;
  /// Whether `changed_` has entries. It spares each block the lock.
  std::atomic<bool> has_changed_ = false;
};

}  // namespace dsp
