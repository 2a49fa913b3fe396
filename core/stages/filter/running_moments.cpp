#include "core/stages/filter/running_moments.h"

#include <algorithm>
#include <cmath>

namespace dsp {

RunningMoments::RunningMoments(const Signal& signal, const Array& start, double time_constant_s,
                               bool limits_outliers)
    : rate_(signal.rate),
      channels_(signal.channels()),
      weight_(-std::expm1(-1 / (time_constant_s * signal.rate.hz()))),
      max_deviations_(limits_outliers ? 10 : INFINITY) {
  for (std::size_t channel = 0; channel < channels_; ++channel) {
    const double deviation = start.values[channels_ + channel];
    if (signal.table[channel].kind != ChannelKind::digital)
      tracks_.push_back({channel, start.values[channel], deviation * deviation, deviation / 10});
  }
}

void RunningMoments::normalise(std::span<float> frames, std::int64_t first_frame, const Losses& losses,
                               bool divides) {
  for (std::size_t start = 0; start < frames.size(); start += channels_) {
    const double time_s = rate_.seconds(first_frame++);
    for (Track& track : tracks_) {
      float& sample = frames[start + track.channel];
      const double deviation = std::max(std::sqrt(track.variance), track.min_deviation);
      double difference = sample - track.mean;
      sample = static_cast<float>(!divides ? difference : deviation > 0 ? difference / deviation : 0);
      if (!losses.empty() && losses.includes(static_cast<std::int32_t>(track.channel), time_s)) continue;
      if (deviation > 0)
        difference = std::clamp(difference, -max_deviations_ * deviation, max_deviations_ * deviation);
      track.mean += weight_ * difference;
      track.variance = (1 - weight_) * (track.variance + weight_ * difference * difference);
    }
  }
}

}  // namespace dsp
