// Ties a live stream's frames to the running time, though the sender's clock drifts.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <optional>

namespace dsp::gst {

/// All times are in nanoseconds; those of frames count from frame 0. Both methods say whether the origin has
/// moved.
class LiveOrigin {
 public:
  /// The running time of frame 0, once a block has come.
  [[nodiscard]] std::optional<std::int64_t> time() const { return origin_; }

  /// The frame at `first` was sampled at that running time. No timestamp is negative, though frames may be
  /// older than the pipeline.
  bool sampled(std::int64_t first, std::int64_t running_time) {
    const std::int64_t origin = std::max<std::int64_t>(running_time, 0) - first;
    if (origin_ && std::abs(origin - *origin_) <= max_drift) return false;
    origin_ = origin;
    return true;
  }

  /// Where only the arrival of the frames `first` to `end` is known, the most prompt arrival counts. Its
  /// influence fades faster than any quartz drifts.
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
