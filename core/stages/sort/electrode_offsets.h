// Measures the electrodes' offsets, for a stage whose weights change with time.
//
// An offset belongs to its electrode, and does not move with the tissue. Mixed with changing weights, it
// would make a step at each change.
#pragma once

#include <vector>

#include "core/engine/op.h"
#include "core/engine/upstream/replay.h"

namespace dsp {

/// Each channel's mean. It is empty unless the offsets stand out: two successive electrodes must differ by
/// more in the mean than their difference varies.
std::vector<double> clear_offsets(const OpContext& context, const Block& frames);

/// The same, from pieces of a whole recording.
std::vector<double> clear_offsets(const OpContext& context, const Replay& replay);

}  // namespace dsp
