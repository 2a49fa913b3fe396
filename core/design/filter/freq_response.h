// Frequency responses of second-order sections, like scipy.signal.sosfreqz, on a non-uniform grid that
// resolves every pole, however low its frequency or sharp its resonance.
#pragma once

#include <complex>
#include <cstddef>
#include <valarray>
#include <vector>

#include "core/design/filter/cascade.h"

namespace dsp {

/// A squared magnitude at each frequency of a grid.
using Power = std::valarray<double>;

/// The polynomial c2 q^2 + c1 q + c0 in q = z - 1. Unlike a polynomial in z, it suffers no cancellation at
/// low frequencies.
struct Quadratic {
  double c2 = 0, c1 = 0, c0 = 0;

  std::complex<double> operator()(std::complex<double> q) const { return (c2 * q + c1) * q + c0; }
  /// 1 - a2 for a denominator.
  [[nodiscard]] double damping() const { return c1 - c0; }
  [[nodiscard]] double at_half_rate() const { return 4 * c2 - 2 * c1 + c0; }
};

inline Quadratic numerator(const Section& s) { return {s.b0, 2 * s.b0 + s.b1, s.b0 + s.b1 + s.b2}; }
inline Quadratic denominator(const Section& s) { return {1, 2 + s.a1, 1 + s.a1 + s.a2}; }

inline Quadratic denominator(const StateVariable& s) {
  return {1, s.low_rest - s.band_band, s.cross * s.cross - s.band_band * s.low_rest};
}

class FrequencyGrid {
 public:
  /// The sections must be stable.
  explicit FrequencyGrid(const Sections& sections);

  /// z - 1 at each frequency, ascending from practically 0 to practically half the rate.
  [[nodiscard]] const std::vector<std::complex<double>>& points() const { return points_; }
  [[nodiscard]] Power ones() const { return Power(1.0, points_.size()); }
  [[nodiscard]] Power power(const Quadratic& polynomial) const;
  [[nodiscard]] Power power(const Section& section) const;
  /// The logarithm of the magnitude response, finite even at a zero. It is for gains whose square would
  /// underflow.
  [[nodiscard]] std::valarray<double> log_gain(const Section& section) const;

  /// The mean of `power` over frequency, which is the output power for white noise of power 1.
  [[nodiscard]] double white(const Power& power) const { return (power * widths_).sum(); }
  /// A bound on the transient part of the response to a unit step.
  [[nodiscard]] double step(const Power& power) const;

 private:
  std::vector<std::complex<double>> points_;
  Power widths_, log_widths_;
};

}  // namespace dsp
