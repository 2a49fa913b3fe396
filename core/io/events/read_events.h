// Reads the events of a recording, of a table, or of a file that dspeventsink has written.
#pragma once

#include <filesystem>

#include "core/base/logger.h"
#include "core/io/metadata.h"
#include "core/signal/events.h"

namespace dsp {

struct EventQuery {
  std::filesystem::path location;
  /// The signal stream of the recording whose frames the events are to count, as for dspfilesrc.
  std::string stream_name;
  /// For a file that gives times and belongs to no recording: the rate of the frames. 0 means 1 MHz.
  double rate_hz = 0;
};

struct RecordedEvents {
  /// Its rate is that of the events' frames, and its channels name what their `channel` counts.
  Signal signal;
  EventKind kind;
  /// All of them. A frame is negative if it happened before the recording began.
  Events events;
  /// The frames for which all events are known, in order.
  Spans searched;
  /// Null if there is none.
  std::shared_ptr<const Metadata> metadata;
  /// The files that were read.
  std::vector<std::filesystem::path> files;
};

RecordedEvents read_events(const EventQuery& query, const Logger& logger);

}  // namespace dsp
