#include "core/sort/model/kriging.h"

#include <cmath>

#include "core/sort/model/decompose.h"

namespace dsp::sorting {
namespace {

constexpr std::uint32_t kriging_sites = 12;

/// Two Matérn kernels of order 3/2. The first is over about the distance in which a spike decays, and the
/// second carries a waveform a little beyond the last sites.
double field_correlation(double distance_um) {
  const auto matern = [](double scaled) { return (1 + scaled) * std::exp(-scaled); };
  return matern(distance_um / 22) + matern(distance_um / 60);
}

SiteRange kriging_sources(const Sites& sites, std::uint32_t shank, float depth_um) {
  // Where the rows are close and wide, the nearest sites by depth would all be of one row.
  return sites.around(shank, depth_um, 150, kriging_sites) | sites.around(shank, depth_um, 9);
}

Eigen::MatrixXd inverse_correlations(const Sites& sites, SiteRange range) {
  Eigen::MatrixXd correlations = 1e-3 * Eigen::MatrixXd::Identity(range.size(), range.size());
  for (std::uint32_t row = 0; row < range.size(); ++row) {
    for (std::uint32_t column = 0; column < range.size(); ++column) {
      const std::uint32_t other = range.first + column;
      correlations(row, column) +=
          field_correlation(sites.distance_um(range.first + row, sites.x_um[other], sites.y_um[other]));
    }
  }
  const Eigen::MatrixXd whitener = whitener_of(correlations);
  return whitener.transpose() * whitener;
}

}  // namespace

Kriging::Kriging(const Sites& sites, float max_shift_um, const Arena& arena)
    : reach_um_(std::lround(std::ceil(max_shift_um))) {
  if (reach_um_ == 0) return;
  matrices_.resize(2 * reach_um_ + 1);
  const auto source_depth = [&](std::size_t index, std::uint32_t site) {
    return sites.y_um[site] - static_cast<float>(static_cast<long>(index) - reach_um_);
  };
  arena.for_each(matrices_.size(), [&](std::size_t index) {
    std::vector<SiteRange> rows;
    for (std::uint32_t site = 0; site < sites.count(); ++site)
      rows.push_back(kriging_sources(sites, sites.shank_of[site], source_depth(index, site)));
    matrices_[index] = BandMatrix(std::move(rows));
  });
  arena.for_each(sites.count(), [&](std::size_t site) {
    SiteRange known;
    Eigen::MatrixXd inverse;
    for (std::size_t index = 0; index < matrices_.size(); ++index) {
      const SiteRange range = matrices_[index].columns(site);
      if (range.first != known.first || range.end != known.end)
        inverse = inverse_correlations(sites, known = range);
      Eigen::VectorXd correlations(range.size());
      for (std::uint32_t n = 0; n < range.size(); ++n) {
        correlations[n] = field_correlation(
            sites.distance_um(range.first + n, sites.x_um[site], source_depth(index, site)));
      }
      const Eigen::VectorXd weights = inverse * correlations;
      for (std::uint32_t n = 0; n < range.size(); ++n)
        matrices_[index](site, range.first + n) = static_cast<float>(weights[n]);
    }
  });
}

Waveform Kriging::moved(WaveformView waveform, float shift_um, SiteRange sites) const {
  const long shift = std::clamp(std::lround(shift_um), -reach_um_, reach_um_);
  return shift == 0 ? Waveform(sites, waveform) : matrices_[shift + reach_um_].times(waveform, sites);
}

}  // namespace dsp::sorting
