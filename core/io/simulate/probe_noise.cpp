#include "core/io/simulate/probe_noise.h"

#include <array>
#include <numbers>

namespace dsp {
namespace {

constexpr std::int64_t smoothing_taps = 16;

}  // namespace

ProbeNoise::ProbeNoise(const Noise& random, const AdcPattern& adcs, std::size_t channels)
    : own_(random.branch(0)),
      common_(random.branch(1)),
      pattern_(adcs.size()),
      offsets_((channels + pattern_ - 1) / pattern_ * pattern_) {
  const Noise offsets = random.branch(2);
  for (std::int64_t channel = 0; float& offset : offsets_) offset = offsets.uniform(channel++, -60, 60);
  const double scale =
      common_noise_uv / simulated_uv_per_count / std::sqrt(narrowest_bell_frames / std::numbers::inv_sqrtpi);
  smoothing_ = adcs.sampled(-smoothing_taps / 2, smoothing_taps,
                            [&](double frame) { return scale * bell(frame / narrowest_bell_frames); });
}

void ProbeNoise::fill(std::int64_t frame, std::span<float> row) const {
  constexpr auto per_step = static_cast<std::int64_t>(Noise::normals_per_step);
  std::array<float, smoothing_taps + per_step> white{};
  common_.fill_normal(frame / per_step, white);
  std::array<float, AdcPattern::max_size> common{};
  for (std::int64_t tap = 0; tap < smoothing_taps; ++tap) {
    const float value = white[frame % per_step + smoothing_taps - 1 - tap];
    for (std::size_t channel = 0; channel < common.size(); ++channel)
      common[channel] += value * smoothing_[tap * common.size() + channel];
  }

  own_.branch(frame).fill_normal(0, row);
  constexpr auto own_counts = static_cast<float>(own_noise_uv / simulated_uv_per_count);
  for (std::size_t first = 0; first < row.size(); first += pattern_) {
    for (std::size_t channel = 0; channel < pattern_; ++channel)
      row[first + channel] = row[first + channel] * own_counts + offsets_[first + channel] + common[channel];
  }
}

}  // namespace dsp
