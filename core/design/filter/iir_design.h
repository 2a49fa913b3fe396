// IIR filter design as second-order sections, matching scipy.signal.iirfilter and iirnotch.
#pragma once

#include "core/design/filter/band.h"
#include "core/design/filter/prototypes.h"

namespace dsp {

/// scipy.signal.iirfilter: moves the prototype's corner to the band's, and applies the bilinear transform. A
/// band with two corners takes `order` sections.
Sections iirfilter(const Prototype& prototype, const Band& band);

/// scipy.signal.iirnotch: a null at `hz`, which is `hz / quality` wide at -3 dB.
Section iirnotch(double hz, double quality, double rate_hz);

}  // namespace dsp
