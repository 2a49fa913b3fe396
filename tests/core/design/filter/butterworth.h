// The design on which most tests of cascades run.
#pragma once

#include "core/design/filter/iir_design.h"

namespace dsp {

inline Sections butterworth(int order, double highpass_hz, double lowpass_hz, double rate_hz) {
  return iirfilter({.order = order}, {highpass_hz, lowpass_hz, rate_hz});
}

}  // namespace dsp
