// The covariance of the noise between sites, as a chain: each site is predicted from those just before it,
// and the errors of these predictions are independent. The inverse covariance is then a band matrix.
#pragma once

#include "core/sort/model/waveform.h"

namespace dsp::sorting {

class SpatialNoise {
 public:
  /// The most sites from which one is predicted.
  static constexpr std::uint32_t order = 16;
  /// The covariance of a site and those before it on its shank, nearest first.
  using Local = Eigen::MatrixXd;

  SpatialNoise() = default;
  /// There is a covariance for each site.
  SpatialNoise(const Sites& sites, const std::vector<Local>& covariances);

  [[nodiscard]] float variance(std::uint32_t site) const { return variances_[site]; }
  /// The inverse of the covariance.
  [[nodiscard]] const BandMatrix& precision() const { return precision_; }
  /// The precision times the waveform. Its dot product with a signal is the waveform's score.
  [[nodiscard]] Waveform weighted(WaveformView waveform) const {
    return precision_.times(waveform, waveform.range);
  }
  /// Writes the scored weights on `sites`, mixed so that those of noise are uncorrelated and have variance 1.
  void whiten(WaveformView waveform, SiteRange sites, float* to) const;

 private:
  /// The weights that give a site's prediction error, scaled to variance 1, from it and `count` sites before.
  [[nodiscard]] const float* error_weights(std::uint32_t site, std::uint32_t count) const {
    return &error_weights_[(site * (order + 1) + count) * (order + 1)];
  }

  std::vector<float> variances_, error_weights_;
  BandMatrix precision_;
};

}  // namespace dsp::sorting
