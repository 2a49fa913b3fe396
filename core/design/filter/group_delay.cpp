#include "core/design/filter/group_delay.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/design/filter/freq_response.h"

namespace dsp {
namespace {

/// The derivative of the polynomial's phase by the angular frequency, at q = z - 1 on the unit circle.
double phase_slope(const Quadratic& polynomial, std::complex<double> q) {
  const std::complex<double> value = polynomial(q);
  return value == 0.0 ? 0 : ((q + 1.0) * (2 * polynomial.c2 * q + polynomial.c1) / value).real();
}

}  // namespace

double mean_group_delay(std::span<const double> taps) {
  double energy = 0, moment = 0;
  for (std::size_t index = 0; index < taps.size(); ++index) {
    energy += taps[index] * taps[index];
    moment += static_cast<double>(index) * taps[index] * taps[index];
  }
  return energy > 0 ? moment / energy : 0;
}

double mean_group_delay(const Sections& sections) {
  // The grid that serves to estimate errors is too coarse for three digits, so each interval is divided.
  constexpr int parts = 16;
  const FrequencyGrid grid(sections);
  const auto& points = grid.points();
  std::vector<double> angles{0};
  for (const std::complex<double> q : points) angles.push_back(std::arg(q + 1.0));
  angles.push_back(std::numbers::pi);

  std::valarray<double> log_weights((angles.size() - 1) * parts), delays(log_weights.size());
  for (std::size_t index = 0; index < delays.size(); ++index) {
    const double below = angles[index / parts], width = (angles[index / parts + 1] - below) / parts;
    const double angle = below + (static_cast<double>(index % parts) + 0.5) * width;
    const std::complex<double> q(-2 * std::pow(std::sin(angle / 2), 2), std::sin(angle));
    log_weights[index] = std::log(std::max(width, 0.0));
    for (const Section& section : sections) {
      log_weights[index] += 2 * std::log(std::abs(numerator(section)(q) / denominator(section)(q)) + 1e-300);
      delays[index] += phase_slope(denominator(section), q) - phase_slope(numerator(section), q);
    }
  }
  const std::valarray<double> weights = std::exp(log_weights - log_weights.max());
  return (weights * delays).sum() / weights.sum();
}

}  // namespace dsp
