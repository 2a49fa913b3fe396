#include "core/primitives/noise_levels.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/device/transfers.h"
#include "core/io/file/parameter_file.h"

namespace dsp {

std::vector<double> load_noise(const ArraySource& source, std::size_t channels) {
  std::vector<double> levels = load_channel_values("noise-file", source, channels);
  if (const double lowest = std::ranges::min(levels); lowest < 0) {
    fail(ErrorCode::settings, "noise-file={} holds {}, but a noise level is at least 0", source, lowest);
  }
  return levels;
}

NoiseLevels::NoiseLevels(Stream& stream, std::size_t max_frames, Estimator estimator)
    : stream_(stream),
      max_frames_(max_frames),
      estimator_(estimator),
      ranks_(stream, max_frames),
      reducer_(stream),
      levels_(stream.device()) {}

std::vector<double> NoiseLevels::learn(const Block& frames, const Logger& logger) {
  // With fewer frames a median deviation says next to nothing.
  constexpr std::size_t fewest_frames = 30;
  if (frames.frames() >= fewest_frames) return measure(frames);
  logger.warn(
      fmt::format("{} frames are too few to measure the noise, so there are no events", frames.frames()));
  return {};
}

std::vector<double> NoiseLevels::measure(const Block& frames) {
  const Block result{levels_.take<float>(frames.channels), frames.channels};
  if (frames.frames() > max_frames_) return measure(frames.first(max_frames_));
  if (estimator_ == Estimator::mad) {
    ranks_.deviations(frames, frames.frames(), frames.frames(), result);
  } else {
    reducer_.measure(frames, frames.frames(), frames.frames(), kernels::reduce_rms, result);
  }
  std::vector<double> levels;
  for (const float level : download(stream_, result.samples))
    levels.push_back(estimator_ == Estimator::mad ? level / normal_deviation : level);
  return levels;
}

}  // namespace dsp
