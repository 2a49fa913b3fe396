// Finds and locates a sample of the spikes in each second of a recording.
//
// dspdetect finds the peaks. Each channel then passes a limited number a second, so that neither bursts nor a
// noisy channel prevail. Only their amplitudes on the nearby sites leave the device.
#pragma once

#include <vector>

#include "core/design/sort/located_peaks.h"
#include "core/design/spatial/shanks.h"
#include "core/engine/upstream/replay.h"

namespace dsp {

/// For each shank, a bin for each second in which something was recorded. Only a shank that `shows_drift`
/// gets peaks. The arguments are those of `learn_motion`.
std::vector<std::vector<PeakBin>> locate_peaks(const Replay& filtered, const Origin& origin,
                                               const Signal& signal, const std::vector<Shank>& shanks,
                                               Stream& stream);

}  // namespace dsp
