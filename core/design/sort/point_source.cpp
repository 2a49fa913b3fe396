#include "core/design/sort/point_source.h"

#include <Eigen/Core>
#include <Eigen/LU>
#include <algorithm>
#include <cmath>

namespace dsp {

std::optional<PointSource> fit_point_source(std::span<const SiteAmplitude> sites) {
  const SiteAmplitude top = std::ranges::max(sites, {}, &SiteAmplitude::amplitude);
  if (!(top.amplitude > 0)) return {};
  // Lengths are in this unit and count from the top site, and amplitudes are shares of the top one.
  constexpr float unit_um = 25;
  const auto scaled = [&](const SiteAmplitude& site) {
    return Eigen::Array3f((site.x_um - top.x_um) / unit_um, (site.y_um - top.y_um) / unit_um,
                          site.amplitude / top.amplitude);
  };
  Eigen::Array3f moments = Eigen::Array3f::Zero();
  for (const SiteAmplitude& site : sites) {
    const Eigen::Array3f one = scaled(site);
    moments += one[2] * one[2] * Eigen::Array3f(one[0], one[1], 1);
  }
  if (moments[2] < 1.03F) return {};

  // The parameters are x, y, z, and the amplitude right below the source. A weak pull towards their first
  // values settles those that the sites leave open, such as x beside a single column.
  const Eigen::Vector4f first(moments[0] / moments[2], moments[1] / moments[2], 1, 1.2F),
      pull(2e-3F, 0, 2e-3F, 1e-3F);
  Eigen::Vector4f source = first;
  for (int round = 0; round < 8; ++round) {
    Eigen::Matrix4f normal = (pull.array() + 2e-3F).matrix().asDiagonal();
    Eigen::Vector4f gradient = pull.cwiseProduct(first - source);
    const float height = source[2] * source[2];
    for (const SiteAmplitude& site : sites) {
      const Eigen::Array3f one = scaled(site);
      const float across = one[0] - source[0], along = one[1] - source[1],
                  inverse = 1 / (across * across + along * along + height), share = height * inverse,
                  model = source[3] * share;
      const Eigen::Vector4f slope(2 * model * inverse * across, 2 * model * inverse * along,
                                  2 * model * (1 - share) / source[2], share);
      normal += slope * slope.transpose();
      gradient += (one[2] - model) * slope;
    }
    const Eigen::Vector4f step = normal.inverse() * gradient;
    const float length = step.head<3>().norm();
    source += step / std::max(1.0F, length / 0.4F);
    source[2] = std::max(source[2], 0.25F);
    if (length < 0.01F) break;
  }
  if (!source.allFinite() || source[2] > 4 || source.head<2>().norm() > 3) return {};
  return PointSource{top.x_um + source[0] * unit_um, top.y_um + source[1] * unit_um, source[2] * unit_um};
}

}  // namespace dsp
