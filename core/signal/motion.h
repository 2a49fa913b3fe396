// Motion, or drift: how far the tissue has moved along a shank, as a function of time and depth.
#pragma once

#include <vector>

namespace dsp {

/// A cell that is at depth y while the displacement is 0 appears at y + displacement, as in SpikeInterface.
struct Motion {
  /// Both ascend. Times count from the start of the recording. Both are empty if nothing moves.
  std::vector<double> times_s, depths_um;
  /// Shape [times][depths].
  std::vector<double> displacements_um;

  [[nodiscard]] bool is_still() const { return displacements_um.empty(); }
  /// The displacement in µm: linear between the grid's points, and constant beyond them.
  [[nodiscard]] double at(double time_s, double depth_um) const;
};

}  // namespace dsp
