// Receives a signal or markers over the Lab Streaming Layer.
#pragma once

#include "core/io/live/lsl_finder.h"
#include "core/io/live/marker_source.h"

namespace dsp {

struct LslQuery : lsl::Finder::Query, MarkerSettings {
  /// How long the stream may be absent at the start, and a signal silent.
  double timeout_s = 10;
  /// See `lsl::Numbering`.
  std::optional<double> gap_s;
};

/// Waits for the stream. A signal's frames count from the first that arrives. A stream of text, or without a
/// regular rate, gives a `MarkerSource`.
std::unique_ptr<Source> open_lsl_source(const SourceContext& context, const LslQuery& query);

}  // namespace dsp
