// Runs a recipe on many recordings, some at a time, and prints how each has fared.
#pragma once

#include "gst/batch/recipe.h"

namespace dsp::batch {

/// Returns whether all jobs are done. It throws only before any has started.
bool run_batch(const Command& command, const Recipe& recipe);

}  // namespace dsp::batch
