// A unit: one cell's template, as a function of how far the tissue has drifted.
#pragma once

#include <optional>

#include "core/signal/motion.h"
#include "core/sort/model/kriging.h"
#include "core/sort/model/spatial_noise.h"
#include "core/sort/model/time_basis.h"

namespace dsp::sorting {

/// A unit has a template at each multiple of this drift, a knot, and is linear in between.
inline constexpr float knot_step_um = 5;

struct Unit {
  /// A unit that is subtracted, but whose spikes are not reported.
  static constexpr std::int32_t hidden = -1;

  /// The template at that drift. Beyond the knots, that of the last one.
  [[nodiscard]] Waveform at(float drift_um) const;
  [[nodiscard]] float drift_of_knot(std::size_t knot) const {
    return knot_step_um * static_cast<float>(first_knot + static_cast<int>(knot));
  }

  /// The number that its spikes get.
  std::int32_t id = 0;
  std::uint32_t shank = 0;
  /// Its position, and the depths between which its template is not 0, while the drift is 0.
  float x_um = 0, y_um = 0, low_um = 0, high_um = 0;
  /// The knot nearest to the median drift of its spikes.
  float usual_drift_um = 0;
  float rate_hz = 0;
  int first_knot = 0;
  std::vector<Waveform> knots;
  /// The first and the last knot at which it has had spikes, if that is known. Those beyond are guesses.
  std::optional<std::pair<int, int>> seen_knots;
};

std::vector<const Unit*> pointers_to(const std::vector<Unit>& units);

/// For each motion, the first knot and one past the last that cover it.
std::vector<std::pair<int, int>> knot_ranges_of(const std::vector<Motion>& motions);

/// All that the sorter knows of a recording apart from its units.
struct Scene {
  [[nodiscard]] float drift_um(std::uint32_t shank, double time_s, float depth_um) const {
    return static_cast<float>(motions[shank].at(time_s, depth_um));
  }
  [[nodiscard]] std::pair<int, int> knots_of(std::uint32_t shank) const { return knot_ranges[shank]; }
  /// Sets `motions` and what depends on them.
  void set_motions(std::vector<Motion> all, const Arena& arena);

  Rate rate;
  Sites sites;
  TimeBasis basis;
  SpatialNoise noise;
  /// For each shank.
  std::vector<Motion> motions;
  std::vector<std::pair<int, int>> knot_ranges;
  Kriging kriging;
  /// For each site, whether it must be ignored, as one of a saved model may. Empty until the noise is known.
  std::vector<bool> is_bad;
};

/// Orders units along the shanks, as the matcher needs them.
inline bool lies_before(const Unit& first, const Unit& second) {
  return std::pair(first.shank, first.y_um) < std::pair(second.shank, second.y_um);
}

}  // namespace dsp::sorting
