// A plain loop over the recurrence of cascade.h, as a reference for tests.
#pragma once

#include <cmath>

#include "core/design/filter/cascade.h"

namespace dsp {

template <class Real>
struct SectionState {
  Real band = 0, low = 0, band_carry = 0, low_carry = 0;

  Real advance(const StateVariable& section, Real x, bool compensated = false) {
    const Real rest = x - low;
    const Real y =
        fma(section.out_rest, rest, fma(section.out_band, band, static_cast<Real>(section.out_low) * low));
    const auto add = [&](Real& state, Real& carry, Real step) {
      if (compensated) carry = step - ((state + step) - state);
      state += step;
    };
    add(low, low_carry, fma(section.cross, band, fma(section.low_rest, rest, low_carry)));
    add(band, band_carry, fma(section.band_band, band, fma(section.cross, rest, band_carry)));
    return y;
  }

  Real advance_chamberlin(const StateVariable& section, Real x, bool is_first) {
    const auto [damping, cross, unused, by_high, by_band, by_low] =
        coefficients_of(section, SectionForm::chamberlin);
    const Real high = fma(-damping, band, x - low);
    low = fma(cross, band, low);
    const Real y = fma(by_low, low, is_first ? fma(by_high, high, by_band * band) : high);
    band = fma(cross, high, band);
    return y;
  }

  static Real fma(Real a, Real b, Real c) { return std::fma(a, b, c); }
};

}  // namespace dsp
