// From an analog low-pass prototype to a digital filter with the corners that were asked for.
#pragma once

#include "core/design/zpk.h"

namespace dsp {

/// A corner of 0 is absent.
struct Band {
  double highpass_hz = 0, lowpass_hz = 0, rate_hz = 0;
};

/// Moves the prototype's corner from 1 rad/s to the band's, and applies the bilinear transform, as
/// scipy.signal.iirfilter does. Throws if there is no corner, if one is not between 0 and half the rate, or
/// if they are not in order.
Zpk to_digital(const Zpk& prototype, const Band& band);

}  // namespace dsp
