// The sections that gst-dsp-info prints.
#pragma once

#include "core/io/events/read_events.h"
#include "core/io/history/history.h"
#include "core/io/recording.h"

namespace dsp::programs {

/// The same facts for a program and for a reader.
struct Section {
  JsonObject json;
  std::string text;
};

/// The rate, the length and the channel table.
Section stream_section(const std::string& name, const Recording& recording);
/// The number of events by list, code and text.
Section events_section(const std::filesystem::path& path, const RecordedEvents& recorded);
/// Each step that led to a file.
Section history_section(const std::filesystem::path& path, const HistorySteps& history);

}  // namespace dsp::programs
