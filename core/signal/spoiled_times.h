// Turns the faults of a filtered signal into the times in which its channels say nothing of the tissue: they
// are flat or saturated, or the filters ring from that.
#pragma once

#include <cmath>
#include <map>

#include "core/signal/faults.h"

namespace dsp {

class SpoiledTimes {
 public:
  void add(const Faults& faults, Ringing ringing);
  /// The times found since the last call, as faults of the kind `spoiled`. The signal has reached `end_s`.
  [[nodiscard]] std::vector<Fault> take(double end_s);

 private:
  struct Flat {
    /// Up to when it has been told, and by when it must be confirmed, since a leaky queue may drop its end.
    double told_s, expiry_s = HUGE_VAL;
    bool is_certain = false;
  };

  std::map<std::int32_t, Flat> flat_;
  std::vector<Fault> found_;
};

}  // namespace dsp
