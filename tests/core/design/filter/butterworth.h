// The Butterworth design that most tests of cascades use.
#pragma once

#include "core/design/filter/iir_design.h"

namespace dsp {

inline Sections butterworth(int order, double highpass_hz, double lowpass_hz, double rate_hz) {
  return iirfilter({.order = order}, {highpass_hz, lowpass_hz, rate_hz});
}

}  // namespace dsp
