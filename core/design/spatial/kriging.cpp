#include "core/design/spatial/kriging.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

#include "core/base/error.h"

namespace dsp {

Kriging::Kriging(const ChannelTable& table, std::vector<std::uint32_t> channels, Kernel kernel)
    : kernel_(kernel), channels_(std::move(channels)) {
  constexpr std::size_t max_sites = 4096;
  if (channels_.size() > max_sites)
    fail(ErrorCode::settings, "a shank has {} sites, and the limit for kriging is {}", channels_.size(),
         max_sites);
  std::ranges::sort(channels_);
  for (const std::uint32_t channel : channels_) sites_.push_back(*table[channel].position);
  low_um_ = std::ranges::min(sites_, {}, &Position::y_um).y_um;
  high_um_ = std::ranges::max(sites_, {}, &Position::y_um).y_um;

  const Eigen::Index count = std::ssize(sites_);
  const Eigen::MatrixXd covariance =
      Eigen::MatrixXd::NullaryExpr(count, count, [&](Eigen::Index row, Eigen::Index column) {
        // The limit keeps denormal numbers, which are slow, out of the sums.
        const double exponent = remoteness(sites_[row], sites_[column]);
        return (exponent < 60 ? std::exp(-exponent) : 0) + (row == column ? 1e-6 : 0);
      });
  const Eigen::MatrixXd inverse = covariance.llt().solve(Eigen::MatrixXd::Identity(count, count));
  inverse_.assign(inverse.data(), inverse.data() + inverse.size());
  reach_um_ =
      kernel_.scale_um * std::pow(std::log(inverse.diagonal().maxCoeff() * 1e9), 1 / kernel_.exponent);
}

double Kriging::remoteness(const Position& one, const Position& other) const {
  const double across = one.x_um - other.x_um, along = one.y_um - other.y_um;
  return std::pow((across * across + along * along) / (kernel_.scale_um * kernel_.scale_um),
                  kernel_.exponent / 2);
}

SparseRow Kriging::weights_at(const Position& target) const {
  const Eigen::Index count = std::ssize(sites_);
  const Eigen::Map<const Eigen::MatrixXd> inverse(inverse_.data(), count, count);
  Eigen::VectorXd weights = Eigen::VectorXd::Zero(count);
  for (Eigen::Index site = 0; site < count; ++site) {
    if (std::abs(sites_[site].y_um - target.y_um) < reach_um_)
      weights += std::exp(-remoteness(sites_[site], target)) * inverse.col(site);
  }
  if (covers(target.y_um)) {
    if (!(weights.sum() > 1e-6)) {
      fail(ErrorCode::settings, "distance={} is too small for the gap between the sites at y = {:.0f} µm",
           kernel_.scale_um, target.y_um);
    }
    weights /= weights.sum();
  }
  SparseRow row;
  for (Eigen::Index site = 0; site < count; ++site) {
    if (std::abs(weights[site]) > 1e-7) row.add(channels_[site], weights[site]);
  }
  return row;
}

}  // namespace dsp
