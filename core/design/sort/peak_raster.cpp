#include "core/design/sort/peak_raster.h"

#include <algorithm>
#include <cmath>

namespace dsp {
namespace {

/// The classes of x repeat after this distance, so that a wide array needs no more of them than a shank.
constexpr float raster_width_um = 96;
constexpr float raster_log_sizes = 3.5;

}  // namespace

PeakRaster::PeakRaster(double low_um, double high_um, Steps steps, Eigen::Index reach)
    : low_um_(static_cast<float>(low_um)),
      steps_(steps),
      reach_(reach),
      x_classes_(std::lround(raster_width_um / steps.x_um)),
      size_classes_(std::lround(raster_log_sizes / steps.log_size) + 2),
      cells_(Eigen::ArrayXXf::Zero(std::lround((high_um - low_um) / steps.y_um) + 2 * reach + 3,
                                   x_classes_ * size_classes_)) {}

Eigen::Array3f PeakRaster::place_of(const LocatedPeak& peak) const {
  const float turns = peak.x_um / raster_width_um;
  return {(peak.y_um - low_um_) / steps_.y_um + static_cast<float>(reach_),
          (turns - std::floor(turns)) * static_cast<float>(x_classes_),
          std::clamp(peak.log_size, 0.0F, raster_log_sizes) / steps_.log_size};
}

bool PeakRaster::covers(float row) const {
  return row >= static_cast<float>(reach_) && row < static_cast<float>(cells_.rows() - reach_ - 1);
}

Eigen::Index PeakRaster::layer_at(Eigen::Index x_class, Eigen::Index size_class) const {
  return size_class * x_classes_ + (x_class < x_classes_ ? x_class : x_class - x_classes_);
}

void PeakRaster::add(const LocatedPeak& peak) {
  const Eigen::Array3f place = place_of(peak);
  if (!covers(place[0])) return;
  const Eigen::Array3i cell = place.cast<int>();
  const Eigen::Array3f above = place - cell.cast<float>(), below = 1 - above;
  for (int x = 0; x < 2; ++x) {
    for (int size = 0; size < 2; ++size) {
      const float share = (x == 0 ? below : above)[1] * (size == 0 ? below : above)[2];
      float* const pair = &cells_(cell[0], layer_at(cell[1] + x, cell[2] + size));
      pair[0] += share * below[0];
      pair[1] += share * above[0];
    }
  }
}

void PeakRaster::read(const LocatedPeak& peak, float weight, Eigen::Ref<Eigen::ArrayXf> curve) const {
  const Eigen::Array3f place = place_of(peak);
  if (!covers(place[0])) return;
  const Eigen::Array3i cell = (place + Eigen::Array3f(0, 0.5, 0.5)).cast<int>();
  const float above = weight * (place[0] - static_cast<float>(cell[0]));
  const auto column = cells_.col(layer_at(cell[1], cell[2]));
  curve += (weight - above) * column.segment(cell[0] - reach_, curve.size()) +
           above * column.segment(cell[0] - reach_ + 1, curve.size());
}

Eigen::ArrayXf gaussian_blur(const Eigen::Ref<const Eigen::ArrayXf>& values, float width) {
  Eigen::ArrayXf sum = values;
  float total = 1;
  const Eigen::Index reach = std::min<Eigen::Index>(std::lround(2.5 * width), values.size() - 1);
  for (Eigen::Index shift = 1; shift <= reach; ++shift) {
    const float ratio = static_cast<float>(shift) / width, weight = std::exp(-ratio * ratio / 2);
    const Eigen::Index overlap = values.size() - shift;
    sum.head(overlap) += weight * values.tail(overlap);
    sum.tail(overlap) += weight * values.head(overlap);
    total += 2 * weight;
  }
  return sum / total;
}

CurveTop::CurveTop(const Eigen::Ref<const Eigen::ArrayXf>& curve) {
  curve.maxCoeff(&index);
  if (index == 0 || index + 1 == curve.size()) return;
  const double before = curve[index - 1], after = curve[index + 1];
  curvature = 2.0 * curve[index] - before - after;
  shift = static_cast<double>(index) - static_cast<double>(curve.size() - 1) / 2;
  if (curvature > 0) shift += (after - before) / (2 * curvature);
}

}  // namespace dsp
