#include "core/engine/live/stamp_offset.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace dsp {

void StampOffset::observe(std::int64_t frame, double later_s, Rate rate) {
  constexpr double interval_s = 0.05;
  constexpr std::size_t kept = 41, fewest = 9;
  // Each of two live sources lets its timestamps be off by 0.2 ms.
  constexpr double min_tolerance_s = 0.0005;
  if (frame < due_frame_) return;
  due_frame_ = frame + rate.frames(interval_s);
  observed_s_.push_back(later_s);
  if (observed_s_.size() > kept) observed_s_.pop_front();
  if (frames_ && observed_s_.size() < fewest) return;

  std::vector<double> sorted(observed_s_.begin(), observed_s_.end());
  std::ranges::sort(sorted);
  const double median_s = sorted[sorted.size() / 2],
               tolerance_s = std::max(0.75 / rate.hz(), min_tolerance_s) +
                             (sorted[3 * sorted.size() / 4] - sorted[sorted.size() / 4]) / 2;
  if (!frames_ || std::abs(median_s - rate.seconds(*frames_)) > tolerance_s) frames_ = rate.frames(median_s);
}

}  // namespace dsp
