#include "core/base/random.h"

#include <cmath>
#include <numbers>
#include <vector>

namespace dsp {
namespace {

/// The quantiles of the standard normal distribution at the probabilities (i + 0.5) / 65536.
std::vector<float> normal_quantiles() {
  constexpr std::size_t count = 1 << 16, half = count / 2;
  std::vector<float> quantiles(count);
  double x = 0;
  for (std::size_t index = 0; index < half; ++index) {
    const double probability = (static_cast<double>(index) + 0.5) / half;
    // Newton's method on erf, starting from the previous root.
    for (double step = 1; std::abs(step) > 1e-6; x -= step) {
      step = (std::erf(x) - probability) / (2 * std::numbers::inv_sqrtpi * std::exp(-x * x));
    }
    quantiles[half + index] = static_cast<float>(x * std::numbers::sqrt2);
    quantiles[half - 1 - index] = -quantiles[half + index];
  }
  return quantiles;
}

}  // namespace

void Noise::fill_normal(std::int64_t first_step, std::span<float> to) const {
  static const std::vector<float> quantiles = normal_quantiles();
  for (std::size_t step = 0; step < to.size() / normals_per_step; ++step) {
    std::uint64_t random = bits(first_step + static_cast<std::int64_t>(step));
    for (std::size_t part = 0; part < normals_per_step; ++part, random >>= 16) {
      to[step * normals_per_step + part] = quantiles[random & 0xFFFF];
    }
  }
}

}  // namespace dsp
