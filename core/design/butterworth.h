// Butterworth design, equal to scipy.signal.butter(..., output="sos").
#pragma once

#include "core/design/sections.h"

namespace dsp {

/// A corner of 0 is absent; with both, the design is a band-pass of `order` sections.
/// Throws if there is no corner, if one is not below half the rate, or if they are not in order.
Sections butterworth(int order, double highpass_hz, double lowpass_hz, double rate_hz);

}  // namespace dsp
