// Turns the faults of a filtered signal into spans of time that hold whatever the filters were: those in
// which a channel is flat or swings, and those in which the filters ring from an edge.
#pragma once

#include <cmath>
#include <map>

#include "core/signal/fault_spans.h"

namespace dsp {

class SpoiledTimes {
 public:
  void add(const Faults& faults, Ringing ringing);
  /// The spans found since the last call. All faults up to `end_s` have been added.
  [[nodiscard]] std::vector<Fault> take(double end_s);

 private:
  struct Flat {
    /// Up to when it has been told, and by when it must be confirmed, since a leaky queue may drop its end.
    double told_s, expiry_s = HUGE_VAL;
    bool is_certain = false;
  };

  void add_span(Fault::Kind kind, const Fault& like, double first_s, double last_s);

  std::map<std::int32_t, Flat> flat_;
  FaultSpans swings_;
  std::vector<Fault> found_;
};

}  // namespace dsp
