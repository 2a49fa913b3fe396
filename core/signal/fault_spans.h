// Keeps faults that last from one time to another, joined with those of their kind and channel that they
// touch.
#pragma once

#include <cmath>
#include <deque>
#include <map>

#include "core/signal/faults.h"

namespace dsp {

class FaultSpans {
 public:
  void add(const Fault& fault);
  void forget_before(double time_s);
  void clear() { tracks_.clear(); }

  [[nodiscard]] bool empty() const { return tracks_.empty(); }
  [[nodiscard]] std::size_t size() const;
  /// Whether one of the same kind, channel and certainty lasts for all of the fault's time.
  [[nodiscard]] bool covers(const Fault& fault) const;
  /// Those that reach into that time, in order of time.
  [[nodiscard]] std::vector<Fault> list(double first_s = -HUGE_VAL, double last_s = HUGE_VAL) const;

 protected:
  /// More than the rounding of a time, and less than a frame.
  static constexpr double slack_s = 1e-7;

  struct Track {
    std::int32_t channel;
    Fault::Kind listed_kind;
    bool is_certain = true;

    auto operator<=>(const Track&) const = default;
  };

  /// Those of a track are in order, and do not touch.
  std::map<Track, std::deque<Fault>> tracks_;
};

}  // namespace dsp
