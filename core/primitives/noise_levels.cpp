#include "core/primitives/noise_levels.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/quantiles.h"
#include "core/device/transfers.h"
#include "core/io/file/parameter_file.h"

namespace dsp {

std::vector<double> load_noise(const ArraySource& source, const ChannelTable& channels) {
  std::vector<double> levels = load_channel_values("noise-file", source, channels);
  if (const double lowest = std::ranges::min(levels); lowest < 0) {
    fail(ErrorCode::settings, "noise-file={} holds {}, but a noise level is at least 0", source, lowest);
  }
  return levels;
}

NoiseLevels::NoiseLevels(Stream& stream, std::size_t max_frames, Estimator estimator,
                         const ChannelTable& table)
    : stream_(stream),
      max_frames_(max_frames),
      estimator_(estimator),
      ranks_(stream, max_frames),
      reducer_(stream),
      levels_(stream.device()) {
  const auto noise_of = [&](const Channel& channel) -> const MedianNoise* {
    if (!has_median_noise(channel)) return nullptr;
    const std::pair kind(channel.median_size, channel.is_whitened);
    return &median_noises_.try_emplace(kind, channel, estimator == Estimator::mad).first->second;
  };
  for (const Channel& channel : table) {
    if (channel.is_active()) groups_[channel.group].push_back(counts_.size());
    counts_.push_back(std::abs(channel.resolution));
    median_noise_of_.push_back(noise_of(channel));
    quiet_noise_of_.push_back(noise_of(as_quiet(channel)));
  }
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
  if (estimator_ == Estimator::mad) correct_quantised(frames, levels);
  if (!median_noises_.empty()) correct_median_noise(frames, levels);
  return levels;
}

void NoiseLevels::correct_median_noise(const Block& frames, std::vector<double>& levels) {
  std::vector<const MedianNoise*> noises = median_noise_of_;
  for (const auto& [group, members] : groups_) {
    std::vector<double> own;
    for (const std::size_t channel : members) own.push_back(levels[channel]);
    const double usual = lower_median(own);
    for (const std::size_t channel : members) {
      if (levels[channel] < quiet_share * usual) noises[channel] = quiet_noise_of_[channel];
    }
  }
  if (std::ranges::count(noises, nullptr) == std::ssize(noises)) return;
  const std::vector<float> all = download(stream_, frames.samples);
  // Neighbouring frames are much alike, so every other one of a long block will do.
  const std::size_t step = frames.frames() > 20000 ? 2 : 1;
  stream_.device().arena().for_each(frames.channels, [&](std::size_t channel) {
    if (!noises[channel]) return;
    std::vector<float> samples;
    for (std::size_t index = channel; index < all.size(); index += step * frames.channels)
      samples.push_back(all[index]);
    levels[channel] = std::max(levels[channel], noises[channel]->level(std::move(samples)));
  });
}

void NoiseLevels::correct_quantised(const Block& frames, std::vector<double>& levels) {
  // At most 16 stretches of 256 frames, spread over the block, leave the device.
  constexpr std::size_t most_stretches = 16, longest_stretch = 256, calls_per_search = 64;
  const bool searches = corrections_++ % calls_per_search == 0;
  if (!searches && std::ranges::none_of(quantisations_, [](const auto& one) { return one.has_value(); }))
    return;
  const std::size_t count = std::min(most_stretches, divide_up(frames.frames(), longest_stretch)),
                    hop = frames.frames() / count;
  std::vector<std::vector<float>> stretches;
  for (std::size_t index = 0; index < count; ++index)
    stretches.push_back(download(stream_, frames.part(index * hop, std::min(hop, longest_stretch)).samples));

  quantisations_.resize(frames.channels);
  stream_.device().arena().for_each(frames.channels, [&](std::size_t channel) {
    std::optional<Quantisation>& quantisation = quantisations_[channel];
    if (!searches && !quantisation) return;
    std::vector<double> samples;
    samples.reserve(count * longest_stretch);
    for (const std::vector<float>& stretch : stretches) {
      for (std::size_t index = channel; index < stretch.size(); index += frames.channels)
        samples.push_back(stretch[index]);
    }
    if (searches) quantisation = find_quantisation(samples, levels[channel] * normal_deviation);
    // A filter blurs the steps of such small noise, but leaves it far from Gaussian.
    if (searches && channel < counts_.size() && levels[channel] < 1.2 * counts_[channel])
      quantisation = {counts_[channel], 1};
    if (quantisation) levels[channel] = quantised_noise(std::move(samples), *quantisation, levels[channel]);
  });
}

}  // namespace dsp
