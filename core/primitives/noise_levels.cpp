#include "core/primitives/noise_levels.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/device/transfers.h"
#include "core/io/file/parameter_file.h"

namespace dsp {

std::vector<double> load_noise(const std::string& path, std::size_t channels) {
  std::vector<double> levels = load_channel_values("noise-file", path, channels);
  if (const double lowest = std::ranges::min(levels); lowest < 0) {
    fail(Fault::settings, "noise-file={} holds {}, but a noise level is at least 0", path, lowest);
  }
  return levels;
}

NoiseLevels::NoiseLevels(Stream& stream, std::size_t most_frames, Estimator estimator)
    : stream_(stream),
      most_frames_(most_frames),
      estimator_(estimator),
      ranks_(stream, most_frames),
      summaries_(stream),
      levels_(stream.device()) {}

std::vector<double> NoiseLevels::learn(const Block& frames, const Notices& notices) {
  // With fewer frames a median deviation says next to nothing.
  constexpr std::size_t fewest_frames = 30;
  if (frames.frames() >= fewest_frames) return measure(frames);
  notices.warn(
      fmt::format("{} frames are too few to measure the noise, so there are no events", frames.frames()));
  return {};
}

std::vector<double> NoiseLevels::measure(const Block& frames) {
  const Block result{levels_.take<float>(frames.channels), frames.channels};
  if (frames.frames() > most_frames_) return measure(frames.first(most_frames_));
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
