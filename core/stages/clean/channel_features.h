// Measures the features by which dspbadchannels labels channels. It reuses the ops of dspreference, dspiir
// and dspspectrum.
#pragma once

#include "core/design/spatial/ibl_cleaning.h"
#include "core/primitives/covariance.h"
#include "core/primitives/pointwise.h"
#include "core/primitives/reduce.h"

namespace dsp {

class FeatureMeter {
 public:
  static constexpr std::size_t fewest_frames = 256;

  /// It measures every electrode, even one that is marked unusable.
  explicit FeatureMeter(const OpContext& context);

  ChannelFeatures measure(const Block& piece);

 private:
  /// The coefficient of each channel's regression on the median of all electrodes.
  std::vector<double> slopes_of(const Block& piece);

  OpContext context_;
  Pointwise centring_;
  std::unique_ptr<Op> reference_, highpass_, spectra_;
  Reducer reducer_;
  Covariance variances_;
};

}  // namespace dsp
