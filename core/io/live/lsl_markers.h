// Receives markers over the Lab Streaming Layer.
#pragma once

#include "core/io/live/lsl_finder.h"
#include "core/io/live/marker_source.h"

namespace dsp::lsl {

/// Each value of a sample is a marker on its channel, and its text is the value. In a stream of several
/// channels, an empty text or the number 0 is no marker. If the sender goes away, the source waits for it
/// without a limit.
std::unique_ptr<MarkerSource> receive_markers(Finder finder, Finder::Connection connection,
                                              const MarkerSettings& settings, double start_s,
                                              const Logger& logger);

}  // namespace dsp::lsl
