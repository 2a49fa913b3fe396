// Learns the time basis from the noise's autocorrelation and from the waveforms of clear spikes.
#pragma once

#include "core/base/arena.h"
#include "core/sort/learn/sample.h"

namespace dsp::sorting {

/// Smooth shapes near the peak make up for spikes that are too few.
TimeBasis learn_basis(const Excerpts& excerpts, const Sites& sites, Rate rate, const Arena& arena);

}  // namespace dsp::sorting
