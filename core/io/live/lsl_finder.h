// Finds the one LSL stream that a query names, connects to it, and finds it again once it is lost.
#pragma once

#include <optional>

#include "core/io/live/lsl_reach.h"

namespace dsp::lsl {

class Finder {
 public:
  struct Query {
    /// Those that are not empty must match.
    std::string stream_name, stream_type, source_id;
    bool wants_network = false;
  };
  struct Connection {
    /// Its stream is open. If `compares_clocks`, the clocks have been compared once.
    Owned<Inlet> inlet;
    /// With the sender's description of its channels.
    Owned<Info> info;
  };

  Finder(const Query& query, const Logger& logger);

  /// One round of discovery. Empty if no stream answers now. Throws if several do.
  std::optional<Connection> connect();
  /// Throws if no stream answers in time.
  Connection await(double timeout_s);

  /// The query, for messages.
  [[nodiscard]] const std::string& predicate() const { return predicate_; }
  /// Within a machine there is one clock, and comparing it would open a port on all interfaces.
  [[nodiscard]] bool compares_clocks() const { return reach_ == Reach::network; }

 private:
  std::string predicate_;
  Reach reach_;
};

/// 0 for a stream without a regular rate.
double nominal_rate_hz(Info* stream);
/// Whether the stream holds text or has no regular rate.
bool holds_markers(Info* stream);

}  // namespace dsp::lsl
