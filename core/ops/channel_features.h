// Measures what bad channels are told by, with the ops that users have for the same steps.
#pragma once

#include "core/design/along_probe.h"
#include "core/ops/covariance.h"
#include "core/ops/iir.h"
#include "core/ops/pointwise.h"
#include "core/ops/reference.h"
#include "core/ops/spectra.h"

namespace dsp {

class FeatureMeter {
 public:
  static constexpr std::size_t fewest_frames = 256;

  /// Every electrode counts, usable or not.
  explicit FeatureMeter(const Setup& setup);

  ChannelFeatures measure(const Block& piece);

 private:
  /// Each channel's regression on the median across them.
  std::vector<double> slopes_of(const Block& piece);

  Setup setup_;
  Pointwise centring_;
  Reference reference_;
  Iir highpass_;
  Spectra spectra_;
  Summaries summaries_;
  Covariance variances_;
};

}  // namespace dsp
