// The drift of simulated tissue along y: a slow sine and sudden jumps, which may shrink along the shank.
#pragma once

#include "core/base/random.h"
#include "core/signal/channel_table.h"
#include "core/signal/motion.h"

namespace dsp {

struct DriftSettings {
  double drift_um = 0, drift_period_s = 120;
  /// The share of the motion that is lost from the lowest site to the highest.
  double drift_gradient = 0;
  double jump_um = 0, jump_interval_s = 40;
};

class SimulatedDrift {
 public:
  SimulatedDrift(const Noise& random, const ChannelTable& table, const DriftSettings& settings);

  /// The displacement of the tissue that rests at this depth.
  [[nodiscard]] double at(double time_s, double depth_um) const;
  /// No displacement is larger.
  [[nodiscard]] double reach_um() const { return settings_.drift_um + settings_.jump_um; }
  /// The drift in steps of 0.1 s, or in a million steps if that is fewer.
  [[nodiscard]] Motion sampled(double duration_s) const;

 private:
  Noise random_;
  DriftSettings settings_;
  double low_um_, high_um_;
};

}  // namespace dsp
