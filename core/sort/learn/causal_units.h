// Lets a live sorter use units that were learned behind the zero-phase high-pass, or with another window.
#pragma once

#include "core/sort/model/unit.h"

namespace dsp::sorting {

/// Gives the units the waveforms that they would have behind the causal high-pass, in the basis `causal`. The
/// zero-phase filter has removed more than the causal one, so what is missing is estimated, by taking the
/// unfiltered spike to be brief and smooth.
void make_causal(const Scene& scene, const TimeBasis& causal, double highpass_hz, std::vector<Unit>& units);

}  // namespace dsp::sorting
