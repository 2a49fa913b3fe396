// Turns the faults of a filtered signal into the times in which its channels say nothing of the tissue: they
// are flat or saturated, or the filters ring from that.
#pragma once

#include <map>

#include "core/signal/faults.h"

namespace dsp {

class SpoiledTimes {
 public:
  void add(const Faults& faults, Ringing ringing);
  /// The times found since the last call, as faults of the kind `blind`. The signal has reached `end_s`.
  [[nodiscard]] std::vector<Fault> take(double end_s);

 private:
  /// For each channel that is flat, the time up to which that has been told.
  std::map<std::int32_t, double> flat_;
  std::vector<Fault> found_;
};

}  // namespace dsp
