#include "core/design/filter/tapers.h"

#include <array>
#include <cmath>
#include <numbers>

namespace dsp {
namespace {

/// `place` runs from -1 to 1.
double taper_at(const TaperShape& shape, double place) {
  if (shape.taper == Taper::kaiser)
    return std::cyl_bessel_i(0.0, shape.beta * std::sqrt(1 - place * place)) /
           std::cyl_bessel_i(0.0, shape.beta);
  constexpr std::array<std::array<double, 4>, 5> cosine_weights{
      {{1}, {0.5, 0.5}, {0.54, 0.46}, {0.42, 0.5, 0.08}, {0.35875, 0.48829, 0.14128, 0.01168}}};
  double sum = 0;
  for (int multiple = 0; const double weight : cosine_weights.at(static_cast<std::size_t>(shape.taper)))
    sum += weight * std::cos(std::numbers::pi * place * multiple++);
  return sum;
}

}  // namespace

std::vector<double> TaperShape::symmetric(std::size_t length) const {
  std::vector<double> weights(length, 1);
  for (std::size_t index = 0; index < length && length > 1; ++index)
    weights[index] = taper_at(*this, 2 * static_cast<double>(index) / static_cast<double>(length - 1) - 1);
  return weights;
}

std::vector<double> TaperShape::periodic(std::size_t length) const {
  std::vector<double> weights = symmetric(length > 1 ? length + 1 : length);
  weights.resize(length);
  return weights;
}

}  // namespace dsp
