// Learns the time basis from the noise's autocorrelation and from the waveforms of clear spikes.
#pragma once

#include "core/base/arena.h"
#include "core/sort/learn/sample.h"

namespace dsp::sorting {

/// Smooth shapes near the peak make up for spikes that are too few.
TimeBasis learn_basis(const Excerpts& excerpts, const Sites& sites, Rate rate, bool is_causal,
                      const Arena& arena);

/// The second moment of smooth waveforms: quick near the peak, and slow around it. Its trace is 1.
Eigen::MatrixXd smooth_shapes(const BasisWindow& window, Rate rate);

}  // namespace dsp::sorting
