// Finds where both streams have pulses that a fit does not bring together, as after a loss of frames that is
// too large to follow, or too near an end.
#pragma once

#include "core/run/align/clock_map.h"
#include "core/run/align/pulses.h"

namespace dsp {

/// The time between two pairs, or beyond the first or the last, in which the fit is known to be wrong.
struct DisputedTime {
  /// On the source's clock. Infinite beyond the pairs.
  double after_s, before_s;
  /// How many pulses miss the other stream's, and by how much at most.
  std::size_t pulses = 0;
  double miss_s = 0;
};

/// Glitches, pulses that one stream lacks, and misses of up to `tolerance_s` dispute nothing.
std::vector<DisputedTime> disputed_times(const PulseTrain& from, const PulseTrain& to, const ClockMap& map,
                                         double tolerance_s);

}  // namespace dsp
