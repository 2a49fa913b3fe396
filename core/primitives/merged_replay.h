// The replay of several signals whose channels are joined, as by dspmerge.
#pragma once

#include "core/engine/upstream/replay.h"

namespace dsp {

/// The origin of the signal `joined`, whose inputs have these origins. It has a replay if they all have one.
Origin merged_origin(const std::vector<Origin>& inputs, const Signal& joined);

}  // namespace dsp
