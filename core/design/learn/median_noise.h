// The noise level of a channel from which the median of few channels was subtracted.
//
// Such noise is not Gaussian. It is 0 or small whenever the channel is near the median, so its median
// absolute deviation is far too low: a tetrode's noise would pass 5 of those 1600 times too often. The level
// here is that of the Gaussian noise which passes 5 times its level equally often.
#pragma once

#include <vector>

#include "core/signal/channel_table.h"

namespace dsp {

/// Whether the channel needs this. With a median of more than 64, noise fires less than twice too often.
/// The median of a ring, which leaves the channel out, does no harm until whitening magnifies it.
bool has_median_noise(const Channel& channel);

/// A channel far quieter than the others of its group, such as one that is interpolated, is near the median
/// far more often. Its noise is about that of the result here: a channel in a smaller group.
Channel as_quiet(Channel channel);
/// It is quiet if its level is below this share of the median level of its group.
inline constexpr double quiet_share = 0.7;

class MedianNoise {
 public:
  /// `is_robust` chooses a measure that spikes hardly affect, in place of the root mean square.
  MedianNoise(const Channel& channel, bool is_robust);

  [[nodiscard]] double level(std::vector<float> samples) const { return factor_ * size_of(samples); }

 private:
  [[nodiscard]] double size_of(std::vector<float>& samples) const;

  /// Samples count as at most this many times the result, or fully with 0.
  double clip_;
  double factor_ = 1;
};

}  // namespace dsp
