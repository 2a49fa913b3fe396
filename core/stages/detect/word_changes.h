// Finds where a digital word changes its value, passing over the values that it takes on the way.
//
// The lines of a port do not switch at quite the same time, so a frame may catch some bits old and others
// new. Such a value lasts one frame, and each of its bits is that of the value before or of the value after.
// Any other value of one frame is a real pulse.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace dsp {

class WordChanges {
 public:
  struct Change {
    /// The first frame of the new value.
    std::int64_t frame;
    std::uint32_t before, after;
  };

  /// A value counts only if it lasts `shortest` frames. With `may_settle` false and `shortest` 1, all count.
  WordChanges(std::int64_t shortest, bool may_settle)
      : shortest_(shortest), delay_(std::max<std::int64_t>(shortest - 1, may_settle ? 1 : 0)) {}

  /// The most frames by which a change is found late.
  [[nodiscard]] std::int64_t delay() const { return delay_; }

  /// Takes the value of the next frame. The first value is no change.
  std::optional<Change> take(std::int64_t frame, std::uint32_t value) {
    std::optional<Change> change;
    if (!settled_) settled_ = latest_ = value;
    if (value != latest_) {
      const bool is_on_the_way = ((latest_ ^ *settled_) & (latest_ ^ value)) == 0;
      if (shortest_ == 1 && !is_on_the_way) change = settle();
      latest_ = value;
      since_ = frame;
    }
    return frame - since_ >= delay_ && !change ? settle() : change;
  }

  /// Judges the last value, when no frame follows.
  std::optional<Change> finish() { return shortest_ == 1 ? settle() : std::nullopt; }

 private:
  std::optional<Change> settle() {
    const std::uint32_t before = settled_.value_or(latest_);
    if (before == latest_) return std::nullopt;
    settled_ = latest_;
    return Change{since_, before, latest_};
  }

  std::int64_t shortest_, delay_;
  std::optional<std::uint32_t> settled_;
  /// The latest frame's value, and the frame at which it began.
  std::uint32_t latest_ = 0;
  std::int64_t since_ = 0;
};

}  // namespace dsp
