// Finds a stream's sync line, and reads its pulses.
#pragma once

#include "core/io/open_recording.h"
#include "core/run/align/pulses.h"

namespace dsp {

/// What the user has said of the line. The rest comes from the header, or from the pulses themselves.
struct SyncChoice {
  std::string sync_channel;
  std::optional<int> sync_bit;
  std::optional<double> sync_level;
  /// The code of the events that are its edges.
  std::optional<std::int64_t> sync_line;

  bool operator==(const SyncChoice&) const = default;
};

/// `recording` is the opened `stream` of `location`. Throws unless there is one such line, with two pulses or
/// more.
PulseTrain read_sync(const std::filesystem::path& location, const FoundStream& stream,
                     const Recording& recording, const SyncChoice& choice);

}  // namespace dsp
