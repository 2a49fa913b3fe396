// A histogram of peaks along the depth. It has a layer for each class of x and size, so that a peak is
// compared only with peaks that may be of the same cell.
#pragma once

#include <Eigen/Core>

#include "core/design/sort/located_peaks.h"

namespace dsp {

class PeakRaster {
 public:
  struct Steps {
    float x_um, y_um, log_size;
  };

  /// It covers the depths from `low_um` to `high_um`, and can be read `reach` rows beyond them.
  PeakRaster(double low_um, double high_um, Steps steps, Eigen::Index reach);

  /// Shares the peak among the cells around it. A peak outside the depths is left out.
  void add(const LocatedPeak& peak);
  /// Adds to `curve` the raster's value for the peak at each shift from -reach to reach rows.
  void read(const LocatedPeak& peak, float weight, Eigen::Ref<Eigen::ArrayXf> curve) const;

  [[nodiscard]] Eigen::Index layers() const { return cells_.cols(); }
  [[nodiscard]] Eigen::Ref<Eigen::ArrayXf> layer(Eigen::Index index) { return cells_.col(index); }

 private:
  /// The peak's place, in cells: its row, its class of x and its class of size.
  [[nodiscard]] Eigen::Array3f place_of(const LocatedPeak& peak) const;
  [[nodiscard]] bool covers(float row) const;
  [[nodiscard]] Eigen::Index layer_at(Eigen::Index x_class, Eigen::Index size_class) const;

  float low_um_;
  Steps steps_;
  Eigen::Index reach_, x_classes_, size_classes_;
  Eigen::ArrayXXf cells_;
};

/// The convolution with a Gaussian whose standard deviation is `width` elements. Beyond the ends are zeros.
Eigen::ArrayXf gaussian_blur(const Eigen::Ref<const Eigen::ArrayXf>& values, float width);

/// Where a curve is highest, by the parabola through its three highest points.
struct CurveTop {
  explicit CurveTop(const Eigen::Ref<const Eigen::ArrayXf>& curve);

  Eigen::Index index = 0;
  /// In elements, from the curve's middle.
  double shift = 0;
  /// Minus the second derivative. It is 0 if the curve is highest at one of its ends.
  double curvature = 0;
};

}  // namespace dsp
