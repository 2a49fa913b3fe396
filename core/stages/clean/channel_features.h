// Measures what bad channels are told by, with the ops that users have for the same steps.
#pragma once

#include "core/design/spatial/ibl_cleaning.h"
#include "core/primitives/covariance.h"
#include "core/primitives/pointwise.h"
#include "core/primitives/reduce.h"

namespace dsp {

class FeatureMeter {
 public:
  static constexpr std::size_t fewest_frames = 256;

  /// Every electrode counts, usable or not.
  explicit FeatureMeter(const OpContext& context);

  ChannelFeatures measure(const Block& piece);

 private:
  /// Each channel's regression on the median across them.
  std::vector<double> slopes_of(const Block& piece);

  OpContext context_;
  Pointwise centring_;
  std::unique_ptr<Op> reference_, highpass_, spectra_;
  Reducer reducer_;
  Covariance variances_;
};

}  // namespace dsp
