// Learns a recording's units.
//
// Peaks of a sample are clustered into first units. Then, for a few rounds, the units are matched on the
// sample, fitted anew to their spikes, merged, pruned and split, and joined by clusters of the peaks that are
// left in the residual.
#pragma once

#include "core/base/logger.h"
#include "core/sort/learn/sample.h"
#include "core/sort/model/unit.h"

namespace dsp::sorting {

/// The result is in the order of `lies_before`, and its numbers count from 0 in that order.
std::vector<Unit> learn_units(Stream& stream, const Scene& scene, const Sampler& sampler,
                              const Logger& logger);

}  // namespace dsp::sorting
