// Estimates a shank's drift from its peaks.
//
// `register_pairs` gives a first estimate. It is refined by matching each bin with a map of all the
// registered peaks, and smoothing over time in a way that keeps jumps. Three fits compete on peaks that none
// of them has seen: no motion, rigid motion, and motion that varies with depth.
#pragma once

#include "core/base/arena.h"
#include "core/design/sort/located_peaks.h"
#include "core/signal/motion.h"

namespace dsp {

/// The bins' times ascend, and the sites lie from `low_um` to `high_um`. The result is still, or has a row
/// for each bin and one more at each end of a long pause. At each depth, the bins' median displacement is 0.
Motion fit_motion(const std::vector<PeakBin>& bins, double low_um, double high_um, const Arena& arena);

}  // namespace dsp
