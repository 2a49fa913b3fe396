// When a simulated cell fires: at random, with a refractory period, at a rate that waxes and wanes, and
// perhaps in bursts whose spikes shrink. Time is cut into slots that are drawn apart, so any stretch can be
// had at once.
#pragma once

#include <vector>

#include "core/base/random.h"

namespace dsp {

class Firing {
 public:
  struct Spike {
    double time_s;
    /// Its size, relative to the cell's usual spike.
    float scale;
  };

  static constexpr double refractory_s = 3e-3;

  /// `rate_hz` is about the mean number of spikes a second.
  Firing(const Noise& random, double rate_hz, bool has_bursts);

  /// Appends the spikes in [first_s, end_s), in order.
  void list(double first_s, double end_s, std::vector<Spike>& spikes) const;

 private:
  Noise slots_;
  double events_hz_, offset_s_, swell_period_s_, swell_phase_;
  /// What the spikes of a long burst shrink to. 1 for a cell without bursts.
  float smallest_scale_;
};

}  // namespace dsp
