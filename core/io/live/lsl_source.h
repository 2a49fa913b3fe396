// Receives a signal over the Lab Streaming Layer.
#pragma once

#include "core/io/live/source.h"

namespace dsp {

struct LslQuery {
  /// Those that are not empty must match.
  std::string stream_name, stream_type, source_id;
  bool wants_network = false;
  /// How long the stream may be absent or silent.
  double timeout_s = 10;
  /// See `lsl::Numbering`.
  std::optional<double> gap_s;
};

/// Waits for the stream. Frames count from the first that arrives.
std::unique_ptr<Source> open_lsl_source(const SourceContext& context, const LslQuery& query);

}  // namespace dsp
