// Reads the events of a recording, of a table, or of a file that dspeventsink has written.
#pragma once

#include <filesystem>

#include "core/base/error.h"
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
  /// The lists to take, as a choice of channels. Empty for the usual ones.
  std::string select;
  /// Columns of a table, each by its heading or by its number from 1. If empty, the headings tell.
  std::string time_column, frame_column, duration_column, code_column, text_column;
};

struct RecordedEvents {
  /// Its rate is that of the events' frames, and its channels name what their `channel` counts.
  Signal signal;
  EventKind kind;
  /// All of them. A frame is negative if it happened before the recording began.
  Events events;
  /// The frames for which all events are known, in order. Every event lies in them.
  Spans searched;
  /// Null if there is none.
  std::shared_ptr<const Metadata> metadata;
  /// The files that were read. The first is the one that leads to the others.
  std::vector<std::filesystem::path> files;
  /// While it lives, no writer replaces one of `files`.
  std::shared_ptr<const void> claim;
};

/// For a recording that has no events at all, as opposed to events that cannot be read.
struct NoEvents : Error {
  using Error::Error;
};

RecordedEvents read_events(const EventQuery& query, const Logger& logger);

}  // namespace dsp
