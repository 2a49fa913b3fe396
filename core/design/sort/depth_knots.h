// Evenly spaced depths on a shank, between which a displacement is interpolated linearly.
#pragma once

#include <algorithm>
#include <cstddef>

namespace dsp {

struct DepthKnots {
  double low_um, high_um;
  /// With 1, the motion is rigid.
  std::ptrdiff_t count = 1;

  /// The two knots around a depth, and the weight of the second.
  struct Between {
    std::ptrdiff_t below, above;
    double weight;
  };

  [[nodiscard]] double span_um() const { return high_um - low_um; }
  [[nodiscard]] double depth_um(std::ptrdiff_t knot) const {
    return low_um +
           span_um() * (count > 1 ? static_cast<double>(knot) / static_cast<double>(count - 1) : 0.5);
  }
  [[nodiscard]] Between around(double depth_um) const {
    const double place =
        std::clamp((depth_um - low_um) / span_um(), 0.0, 1.0) * static_cast<double>(count - 1);
    const auto below = static_cast<std::ptrdiff_t>(place);
    return {below, std::min(below + 1, count - 1), place - static_cast<double>(below)};
  }
};

}  // namespace dsp
