// Finds where the units of a saved model lie in another recording.
#pragma once

#include "core/sort/learn/sample.h"
#include "core/sort/model/unit.h"

namespace dsp::sorting {

/// Adds knots, each the nearest one with spikes moved by kriging, until they cover the scene's drift.
void extend_knots(const Scene& scene, Unit& unit);

/// The scene's motions are relative to this recording's usual position. For each shank that `may_drift`, this
/// adds the offset, of up to 100 µm, at which the units explain the signal best. It gives the units the knots
/// that they then need, and returns the offsets.
std::vector<float> register_units(Stream& stream, const Sampler& sampler, const std::vector<bool>& may_drift,
                                  Scene& scene, std::vector<Unit>& units);

}  // namespace dsp::sorting
