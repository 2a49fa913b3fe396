// A filter's mean group delay, in frames: scipy.signal.group_delay averaged over frequency, weighted by the
// filter's power gain. That is also the centre of the impulse response's energy.
#pragma once

#include <span>

#include "core/design/filter/sections.h"

namespace dsp {

double mean_group_delay(std::span<const double> taps);
/// The sections must be stable.
double mean_group_delay(const Sections& sections);

}  // namespace dsp
