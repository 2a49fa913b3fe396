// The quality metrics that say how far a unit's principal components lie from those of its neighbours. They
// have the names and the definitions of SpikeInterface 0.105's `pca_metrics`.
#pragma once

#include <cmath>

#include "core/design/quality/spike_trains.h"

namespace dsp {

/// A metric that the spikes do not allow is NaN.
struct IsolationMetrics {
  double isolation_distance = NAN, l_ratio = NAN, d_prime = NAN;
  double nn_hit_rate = NAN, nn_miss_rate = NAN, silhouette = NAN;
};

/// The neighbours are the units whose peak channel is among the feature channels of `unit`. Their features
/// count as 0 on a channel for which they have none.
IsolationMetrics isolation_metrics(std::size_t unit, const SortedUnits& sorted,
                                   std::span<const SpikeTrain> trains);

}  // namespace dsp
