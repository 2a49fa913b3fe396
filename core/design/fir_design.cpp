#include "core/design/fir_design.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/error.h"
#include "core/limits.h"

namespace dsp {

std::vector<double> firwin(int taps, const Band& band, const TaperShape& shape) {
  band.check();
  if (taps % 2 == 0 && (band.is_stop || band.upper_hz == 0)) {
    fail(Fault::settings, "taps={} is even, and so cannot pass half the rate as {} must; make it odd", taps,
         band.describe());
  }
  // In half-cycles a frame.
  const double lower = 2 * band.lower_hz / band.rate_hz,
               upper = band.upper_hz > 0 ? 2 * band.upper_hz / band.rate_hz : 1;
  const double unit_gain_at = band.is_stop || lower == 0 ? 0 : upper == 1 ? 1 : (lower + upper) / 2;

  std::vector<double> weights = shape.symmetric(taps);
  double gain = 0;
  for (int tap = 0; tap < taps; ++tap) {
    const double angle = std::numbers::pi * (tap - (taps - 1) / 2.0);
    const auto lowpass = [&](double corner) {
      return angle == 0 ? corner : std::sin(corner * angle) / angle;
    };
    const double inside = lowpass(upper) - lowpass(lower);
    weights[tap] *= band.is_stop ? lowpass(1) - inside : inside;
    gain += weights[tap] * std::cos(unit_gain_at * angle);
  }
  if (!(std::abs(gain) > 1e-12)) fail(Fault::settings, "taps={} are too few for {}", taps, band.describe());
  for (double& weight : weights) weight /= gain;
  return weights;
}

int suitable_taps(const Band& band) {
  band.check();
  double width_hz =
      band.lower_hz > 0 && band.upper_hz > 0 ? (band.upper_hz - band.lower_hz) / 2 : band.rate_hz;
  for (const double corner : {band.lower_hz, band.upper_hz}) {
    if (corner > 0)
      width_hz = std::min({width_hz, std::max(corner / 4, 2.0), corner, band.rate_hz / 2 - corner});
  }
  const double taps = std::round(3.3 * band.rate_hz / width_hz);
  if (taps >= limits::fir_taps) {
    fail(Fault::settings,
         "{} needs {:.0f} taps, and the limit is {}; set taps, lower the rate first, or use dspiir",
         band.describe(), taps, limits::fir_taps);
  }
  return static_cast<int>(taps) | 1;
}

std::vector<double> gaussian_taps(double sigma_s, double rate_hz) {
  const double sigma = sigma_s * rate_hz, radius = std::floor(4 * sigma + 0.5);
  if (2 * radius + 1 > limits::fir_taps) {
    fail(Fault::settings, "gaussian={} needs {:.0f} taps, and the limit is {}; lower the rate first", sigma_s,
         2 * radius + 1, limits::fir_taps);
  }
  std::vector<double> weights(static_cast<std::size_t>(2 * radius + 1));
  for (double offset = -radius; double& weight : weights)
    weight = std::exp(-0.5 * std::pow(offset++ / sigma, 2));
  const double sum = std::reduce(weights.begin(), weights.end());
  for (double& weight : weights) weight /= sum;
  return weights;
}

}  // namespace dsp
