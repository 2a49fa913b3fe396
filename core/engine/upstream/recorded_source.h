// The source of a replay that reads a recording.
#pragma once

#include "core/engine/upstream/replay.h"

namespace dsp {

/// It has the channels `select` of `recording`. `open` gives a reader of its own for the same file.
std::shared_ptr<const Replay::Source> recorded_source(const Recording& recording, Replay::Opener open,
                                                      std::string_view select);

}  // namespace dsp
