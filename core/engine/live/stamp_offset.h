// Keeps a live stream in step with another whose frames are counted from another moment, by another clock.
//
// Their time stamps say by how many frames the two counts differ. Stamps jitter and clocks drift, so the
// offset in use changes only when the median of the last two seconds has clearly left it.
#pragma once

#include <deque>
#include <optional>

#include "core/signal/rate.h"

namespace dsp {

class StampOffset {
 public:
  /// Says that by the stamps at this frame, the stream's frame 0 is `later_s` after the other's.
  void observe(std::int64_t frame, double later_s, Rate rate);
  /// What to add to a frame's index. Empty before the first observation.
  [[nodiscard]] std::optional<std::int64_t> frames() const { return frames_; }

 private:
  std::deque<double> observed_s_;
  std::int64_t due_frame_ = INT64_MIN;
  std::optional<std::int64_t> frames_;
};

}  // namespace dsp
