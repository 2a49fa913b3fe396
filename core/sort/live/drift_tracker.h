// Follows the drift of one shank from second to second, with a Kalman filter. Its state is the displacement
// at a few depths, which wander together and, more slowly, apart.
#pragma once

#include "core/design/sort/depth_knots.h"
#include "core/sort/learn/cluster.h"

namespace dsp::sorting {

/// The drift that one unit's spikes suggest.
struct DriftReading {
  double depth_um, drift_um, variance;
};

/// By one step of Gauss and Newton from the drift at which the spikes were matched, which is the same for
/// all. Nothing if the template does not change with the drift.
std::optional<DriftReading> read_drift(const Scene& scene, const Unit& unit, std::span<const Snippet> spikes);

class DriftTracker {
 public:
  DriftTracker(const Sites& sites, std::uint32_t shank, double drift_um);

  /// Moves on to `time_s`. Readings that disagree with the others count less.
  void update(double time_s, std::span<const DriftReading> readings);
  void jump(double offset_um) { state_.array() += offset_um; }

  /// The latest estimate, as a motion that stays so.
  [[nodiscard]] Motion present() const;
  /// All estimates so far.
  [[nodiscard]] const Motion& history() const { return history_; }

 private:
  DepthKnots knots_;
  Eigen::VectorXd state_;
  /// That of the state, and what a second adds to it.
  Eigen::MatrixXd covariance_, wandering_;
  Motion history_;
};

}  // namespace dsp::sorting
