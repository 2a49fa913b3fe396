#include "core/ops/noise_levels.h"

#include "core/device/transfers.h"

namespace dsp {

NoiseLevels::NoiseLevels(Stream& stream, std::size_t most_frames, Estimator estimator)
    : stream_(stream),
      estimator_(estimator),
      ranks_(stream, most_frames),
      summaries_(stream),
      levels_(stream.device()) {}

std::vector<double> NoiseLevels::measure(const Block& frames) {
  const Block result{levels_.take<float>(frames.channels), frames.channels};
  if (estimator_ == Estimator::mad) {
    ranks_.deviations(frames, frames.frames(), frames.frames(), result);
  } else {
    summaries_.measure(frames, frames.frames(), frames.frames(), kernels::summary_rms, result);
  }
  std::vector<double> levels;
  for (const float level : download(stream_, result.samples))
    levels.push_back(estimator_ == Estimator::mad ? level / normal_deviation : level);
  return levels;
}

}  // namespace dsp
