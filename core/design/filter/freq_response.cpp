#include "core/design/filter/freq_response.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace dsp {
namespace {

/// The grid's frequencies as log(tan(omega / 2)). On that axis a pole's resonance has the same shape at any
/// frequency. The points are evenly spaced, with extra ones around each sharp resonance.
std::vector<double> log_tangents(const Sections& sections) {
  constexpr double coarse_step = 0.4, margin = 5;
  std::vector<double> points;
  double first = 0, last = 0;
  for (const Section& section : sections) {
    const double at_dc = denominator(section).c0, at_half_rate = denominator(section).at_half_rate();
    const double centre = std::log(at_dc / at_half_rate) / 2;
    const double damping = (1 - section.a2) / std::sqrt(at_dc * at_half_rate);
    const double real_spread = std::acosh(std::max(damping, 1.0));
    first = std::min(first, centre - real_spread);
    last = std::max(last, centre + real_spread);
    points.push_back(centre);
    for (int step = 0; std::exp2(1.5 * step - 1) * damping < coarse_step; ++step) {
      const double offset = std::exp2(1.5 * step - 1) * damping;
      points.insert(points.end(), {centre - offset, centre + offset});
    }
  }
  for (int step = 0; step * coarse_step < last - first + 2 * margin; ++step) {
    points.push_back(first - margin + step * coarse_step);
  }
  std::ranges::sort(points);
  return points;
}

}  // namespace

FrequencyGrid::FrequencyGrid(const Sections& sections) {
  std::vector<double> angles;
  for (const double log_tangent : log_tangents(sections)) {
    const std::complex<double> s(0, std::exp(log_tangent));
    points_.push_back(2.0 * s / (1.0 - s));
    angles.push_back(2 * std::atan(s.imag()));
  }
  widths_ = log_widths_ = ones();
  for (std::size_t index = 0; index < angles.size(); ++index) {
    const double below = angles[index == 0 ? 0 : index - 1],
                 above = angles[std::min(index + 1, angles.size() - 1)];
    widths_[index] = (above - below) / (2 * std::numbers::pi);
    log_widths_[index] = std::log(above / below) / 2;
  }
}

Power FrequencyGrid::power(const Quadratic& polynomial) const {
  Power result(points_.size());
  for (std::size_t index = 0; index < points_.size(); ++index)
    result[index] = std::norm(polynomial(points_[index]));
  return result;
}

std::valarray<double> FrequencyGrid::log_gain(const Section& section) const {
  std::valarray<double> result(points_.size());
  for (std::size_t index = 0; index < points_.size(); ++index) {
    result[index] = std::log(std::abs(numerator(section)(points_[index])) + 1e-300);
  }
  return result - std::log(power(denominator(section))) / 2.0;
}

double FrequencyGrid::step(const Power& power) const {
  return (std::sqrt(power) * log_widths_).sum() / std::numbers::pi;
}

Power FrequencyGrid::power(const Section& section) const {
  return power(numerator(section)) / power(denominator(section));
}

}  // namespace dsp
