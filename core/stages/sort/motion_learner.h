// Estimates the drift of each shank from the spikes of a whole recording.
#pragma once

#include <vector>

#include "core/design/spatial/shanks.h"
#include "core/engine/upstream/replay.h"
#include "core/signal/motion.h"

namespace dsp {

/// `filtered` gives `signal`, which is high-passed and referenced, and `origin` is what `Replay::play` asks
/// for. There is a motion for each shank. It is still unless the shank `shows_drift`, and its spikes show
/// that it moved. The recording is read once, or not at all if no shank `shows_drift`.
std::vector<Motion> learn_motion(const Replay& filtered, const Origin& origin, const Signal& signal,
                                 const std::vector<Shank>& shanks, Stream& stream, const Logger& logger);

}  // namespace dsp
