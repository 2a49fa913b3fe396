#include "core/sort/model/spatial_noise.h"

#include "core/sort/model/decompose.h"

namespace dsp::sorting {

SpatialNoise::SpatialNoise(const Sites& sites, const std::vector<Local>& covariances)
    : error_weights_(std::size_t{sites.count()} * (order + 1) * (order + 1)) {
  std::vector<SiteRange> rows;
  for (std::uint32_t site = 0; site < sites.count(); ++site)
    rows.push_back(sites.shanks[sites.shank_of[site]] &
                   SiteRange{site - std::min(site, order), site + order + 1});
  precision_ = BandMatrix(std::move(rows));

  for (std::uint32_t site = 0; site < sites.count(); ++site) {
    variances_.push_back(static_cast<float>(covariances[site](0, 0)));
    // With the site first, the inverse of each leading block is a sum over the leading rows of the whitener.
    // Its first row is the prediction error for that many sites.
    const Eigen::MatrixXd whitener = whitener_of(covariances[site]);
    Eigen::RowVectorXd inverse_row = Eigen::RowVectorXd::Zero(whitener.cols());
    const auto size = static_cast<std::uint32_t>(whitener.rows());
    for (std::uint32_t count = 0; count < size; ++count) {
      inverse_row += whitener(count, 0) * whitener.row(count);
      Eigen::Map<Eigen::RowVectorXf>(&error_weights_[(site * (order + 1) + count) * (order + 1)], size) =
          (inverse_row / std::sqrt(inverse_row[0])).cast<float>();
    }
    const float* weights = error_weights(site, size - 1);
    for (std::uint32_t row = 0; row < size; ++row) {
      for (std::uint32_t column = 0; column < size; ++column)
        precision_(site - row, site - column) += weights[row] * weights[column];
    }
  }
}

void SpatialNoise::whiten(WaveformView waveform, SiteRange sites, float* to) const {
  for (std::uint32_t site = sites.first; site < sites.end; ++site, to += scored_shapes) {
    const std::uint32_t count = std::min(site - sites.first, order);
    const float* weights = error_weights(site, count);
    const SiteRange used = SiteRange{site - count, site + 1} & waveform.range;
    Eigen::Matrix<float, 8, 1> sum = Eigen::Matrix<float, 8, 1>::Zero();
    for (std::uint32_t source = used.first; source < used.end; ++source)
      sum += weights[site - source] * waveform[source].head<8>();
    std::copy_n(sum.data(), scored_shapes, to);
  }
}

}  // namespace dsp::sorting
