#include "core/io/simulate/drift.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace dsp {

SimulatedDrift::SimulatedDrift(const Noise& random, const ChannelTable& table, const DriftSettings& settings)
    : random_(random), settings_(settings) {
  const auto [low, high] =
      std::ranges::minmax_element(table, {}, [](const Channel& one) { return one.position->y_um; });
  low_um_ = low->position->y_um;
  high_um_ = std::max(high->position->y_um, low_um_ + 1);
}

double SimulatedDrift::at(double time_s, double depth_um) const {
  // Each interval has a jump in its middle half. They go up and down in turn.
  const double intervals = std::max(time_s, 0.0) / settings_.jump_interval_s;
  auto jumps = static_cast<std::int64_t>(intervals);
  if (intervals - static_cast<double>(jumps) >= random_.uniform(jumps, 0.25, 0.75)) ++jumps;
  const double rigid_um =
      settings_.drift_um * std::sin(2 * std::numbers::pi * time_s / settings_.drift_period_s) +
      (jumps % 2 == 1 ? settings_.jump_um : 0);
  return rigid_um *
         (1 - settings_.drift_gradient * std::clamp((depth_um - low_um_) / (high_um_ - low_um_), 0.0, 1.0));
}

Motion SimulatedDrift::sampled(double duration_s) const {
  const double step_s = std::max(0.1, duration_s / 1e6);
  Motion motion{.depths_um = {low_um_, high_um_}};
  for (std::int64_t step = 0; step < std::max(3L, std::lround(duration_s / step_s)); ++step) {
    const double time_s = motion.times_s.emplace_back((static_cast<double>(step) + 0.5) * step_s);
    for (const double depth_um : motion.depths_um) motion.displacements_um.push_back(at(time_s, depth_um));
  }
  return motion;
}

}  // namespace dsp
