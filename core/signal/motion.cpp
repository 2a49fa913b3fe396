#include "core/signal/motion.h"

#include <algorithm>
#include <cmath>

namespace dsp {
namespace {

/// The two grid points around a value, and the weight of the second.
struct Bracket {
  Bracket(const std::vector<double>& grid, double value) {
    const auto above = static_cast<std::size_t>(std::ranges::upper_bound(grid, value) - grid.begin());
    low = above > 0 ? above - 1 : 0;
    high = std::min(above, grid.size() - 1);
    if (high > low) weight = (value - grid[low]) / (grid[high] - grid[low]);
  }

  std::size_t low, high;
  double weight = 0;
};

}  // namespace

double Motion::at(double time_s, double depth_um) const {
  if (is_still()) return 0;
  const Bracket time(times_s, time_s), depth(depths_um, depth_um);
  const auto in_row = [&](std::size_t row) {
    const double* values = &displacements_um[row * depths_um.size()];
    return std::lerp(values[depth.low], values[depth.high], depth.weight);
  };
  return std::lerp(in_row(time.low), in_row(time.high), time.weight);
}

}  // namespace dsp
