// Measures the electrodes' offsets, for a stage whose weights change with time.
//
// An offset belongs to its electrode, and does not move with the tissue. Mixed with changing weights, it
// would make a step at each change.
#pragma once

#include <vector>

#include "core/engine/op.h"
#include "core/engine/upstream/replay.h"

namespace dsp {

/// For each channel, the median of the means of 40 pieces, without those in which it is flat. It is empty
/// unless the offsets stand out: those of two successive electrodes must differ by much more than the pieces
/// do.
std::vector<double> clear_offsets(const OpContext& context, const Block& frames);

/// The same, from pieces of a whole recording.
std::vector<double> clear_offsets(const OpContext& context, const Replay& replay);

}  // namespace dsp
