#include "core/design/learn/median_noise.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "core/base/quantiles.h"
#include "core/base/random.h"

namespace dsp {
namespace {

/// In simulations of probes with rings of 5 to 35 sites, the whitened noise after a ring's median had about
/// the tail of a median that includes the channel and is this much larger.
constexpr std::int32_t ring_surplus = 3;

std::int32_t size_for(const Channel& channel) {
  return channel.median_size > 0 ? channel.median_size : ring_surplus - channel.median_size;
}

}  // namespace

bool has_median_noise(const Channel& channel) {
  const std::int32_t size = std::abs(channel.median_size);
  return size >= 3 && size <= 64 && (channel.median_size > 0 || channel.is_whitened);
}

Channel as_quiet(Channel channel) {
  // An interpolated channel has half the deviation of the others, and so the kurtosis of a third as many.
  if (channel.median_size > 3) channel.median_size = std::max(channel.median_size / 3, 3);
  return channel;
}

// The factor comes from a simulation of N channels x of independent noise. The result on a channel is
// z = x - mean + g * (mean - median). Without whitening g is 1. Whitening raises g until the common part has
// the variance of the other components. Where the channel's own x is large, z = a * x + b, and b depends only
// on the other channels and is nearly Gaussian.
MedianNoise::MedianNoise(const Channel& channel, bool is_robust)
    : clip_(is_robust ? 1.5 + 3.0 / size_for(channel) : 0) {
  constexpr std::size_t samples = 120000;
  constexpr double threshold = 5;
  const auto size = static_cast<std::size_t>(size_for(channel)), draws = samples / size;
  const auto n = static_cast<double>(size), count = static_cast<double>(draws);
  std::vector<float> x(samples), sorted(size);
  Noise(0).fill_normal(0, x);
  x.resize(draws * size);

  std::vector<double> means, medians, medians_above;
  double common = 0;
  for (std::size_t draw = 0; draw < draws; ++draw) {
    const auto frame = std::span(x).subspan(draw * size, size);
    means.push_back(std::reduce(frame.begin(), frame.end(), 0.0) / n);
    std::ranges::copy(frame, sorted.begin());
    medians.push_back(median_of(sorted));
    std::ranges::copy(frame, sorted.begin());
    sorted[0] = INFINITY;
    medians_above.push_back(median_of(sorted));
    common += n * std::pow(means.back() - medians.back(), 2) / count;
  }
  const double g = channel.is_whitened ? 1 / std::sqrt(common) : 1, a = 1 + (g - 1) / n;
  double b_mean = 0, b_square = 0;
  for (std::size_t draw = 0; draw < draws; ++draw) {
    const auto frame = std::span(x).subspan(draw * size, size);
    const double b = (g - 1) * (means[draw] - frame[0] / n) - g * medians_above[draw];
    b_mean += b / count;
    b_square += b * b / count;
    for (float& value : frame)
      value = static_cast<float>(value - means[draw] + g * (means[draw] - medians[draw]));
  }
  factor_ = (b_mean / threshold + std::sqrt(a * a + b_square - b_mean * b_mean)) / size_of(x);
}

// Huber's estimate of scale, which unlike a median does not stick to the many zeros.
double MedianNoise::size_of(std::vector<float>& samples) const {
  const double centre = clip_ > 0 ? median_of(samples) : 0;
  double power = HUGE_VAL;
  for (int round = 0; round < (clip_ > 0 ? 30 : 1); ++round) {
    const double limit = round == 0 ? HUGE_VAL : clip_ * clip_ * power;
    const double sum = std::transform_reduce(
        samples.begin(), samples.end(), 0.0, std::plus(),
        [&](float sample) { return std::min((sample - centre) * (sample - centre), limit); });
    const double before = std::exchange(power, sum / static_cast<double>(samples.size()));
    if (power > 0.998 * before) break;
  }
  return std::sqrt(power);
}

}  // namespace dsp
