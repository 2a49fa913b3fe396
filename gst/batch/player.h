// Runs a line in GStreamer. A process that calls these has threads from then on, and must not fork.
#pragma once

#include "core/base/logger.h"
#include "gst/batch/line.h"

namespace dsp::batch {

/// Throws unless all its elements and properties exist and it can be linked. It opens no file.
void check_line(const Line& line);

/// Runs it to its end, and throws its first error. The progress goes to `logger.inform` too. If the program
/// is asked to end, the stream is ended early, so that the sinks close their files.
void play_line(const Line& line, const Logger& logger);

}  // namespace dsp::batch
