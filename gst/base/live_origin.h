// Tracks the origin of a live stream, the running time of its frame 0, as the sender's clock drifts.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <optional>

namespace dsp::gst {

/// All times are in nanoseconds. `first` and `end` are the times of frames, counted from frame 0. The origin
/// moves only when it is off by more than 0.2 ms, and both methods return whether it has moved.
class LiveOrigin {
 public:
  /// The running time of frame 0, once a block has come.
  [[nodiscard]] std::optional<std::int64_t> time() const { return origin_; }

  /// Notes that the frame at `first` was sampled at that running time. A negative running time counts as 0,
  /// since a frame may be older than the pipeline but a timestamp cannot be negative.
  bool sampled(std::int64_t first, std::int64_t running_time) {
    const std::int64_t origin = std::max<std::int64_t>(running_time, 0) - first;
    if (origin_ && std::abs(origin - *origin_) <= max_drift) return false;
    origin_ = origin;
    return true;
  }

  /// Notes that the frames from `first` to `end` arrived at `now`, for a sender that gives no times. The
  /// block that arrived with the least delay sets the origin. That estimate is relaxed by 200 ppm, which is
  /// more than a quartz clock drifts.
  bool arrived(std::int64_t first, std::int64_t end, std::int64_t now) {
    constexpr std::int64_t fading = 5000;
    earliest_ = std::min(now - end, origin_ ? earliest_ + (end - first) / fading : INT64_MAX);
    return sampled(first, earliest_ + first);
  }

 private:
  static constexpr std::int64_t max_drift = 200'000;

  std::optional<std::int64_t> origin_;
  std::int64_t earliest_ = 0;
};

}  // namespace dsp::gst
