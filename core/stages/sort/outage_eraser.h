// The last step of the sorter's preprocessing: it sets a channel to 0 while that has an outage. The sorter
// weighs each site against its neighbours, so a swing would otherwise be fitted by units all along the shank.
#pragma once

#include "core/engine/launch_line.h"

namespace dsp {

/// It is not in the registry, and so is no element.
StageSpec outage_eraser();

}  // namespace dsp
