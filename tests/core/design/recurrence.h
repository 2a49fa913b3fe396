// The recurrence of cascade.h, written out plainly.
#pragma once

#include <cmath>

#include "core/design/cascade.h"

namespace dsp {

template <class Real>
struct SectionState {
  Real band = 0, low = 0, carry = 0;

  Real advance(const StateVariable& section, Real x, bool compensated = false) {
    const auto fma = [](Real a, Real b, Real c) { return std::fma(a, b, c); };
    const Real rest = x - low;
    const Real y = fma(section.out_rest, rest, fma(section.out_band, band, section.out_low * low));
    const Real step = fma(section.cross, band, fma(section.low_rest, rest, carry));
    band += fma(section.band_band, band, section.cross * rest);
    if (compensated) carry = step - ((low + step) - low);
    low += step;
    return y;
  }
};

}  // namespace dsp
