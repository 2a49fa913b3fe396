// Finds which pulses of two streams are the same, and from them the map between the streams' clocks.
//
// All pulses of a periodic wave look alike, so the streams' starts decide which belong together. Irregular
// pulses are recognised by their intervals. From one pair, the others are followed in both directions.
#pragma once

#include <optional>

#include "core/run/align/clock_map.h"
#include "core/run/align/pulses.h"

namespace dsp {

/// What is known beforehand of when the two streams began.
struct StreamStarts {
  /// The time of the source's frame 0 on the target's clock, to within half a period.
  std::optional<double> offset_s;
  /// If there is none, why not.
  std::string why_unknown;
  /// If the headers give the offset: the time of the source's frame 0 since both clocks were started.
  std::optional<double> in_run_s;
  /// Whether the recorder starts its clocks within milliseconds of each other.
  bool is_exact = false;
};

/// Throws unless the two lines carry the same pulses, and those fit two clocks. The rms residual may be up to
/// `tolerance_s`, or by default 0.1 ms more than a frame of each stream.
ClockMap fit_clocks(const PulseTrain& from, const PulseTrain& to, const StreamStarts& starts,
                    std::optional<double> tolerance_s);

}  // namespace dsp
