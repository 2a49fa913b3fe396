// Measures the features by which dspbadchannels labels channels. It reuses the ops of dspreference, dspiir
// and dspspectrum.
#pragma once

#include "core/design/spatial/ibl_cleaning.h"
#include "core/engine/frame_queue.h"
#include "core/primitives/pointwise.h"
#include "core/primitives/reduce.h"

namespace dsp {

class FeatureMeter {
 public:
  static constexpr std::size_t fewest_frames = 256;

  /// It measures every electrode, even one that is marked unusable.
  explicit FeatureMeter(const OpContext& context);

  /// It allocates no samples for a piece of a length that it has seen.
  ChannelFeatures measure(const Block& piece);

 private:
  struct Slopes {
    /// The standard errors are those for white noise.
    std::vector<double> values, errors;
  };

  /// Sets `is_flat_`. The median of mostly flat channels would itself be flat.
  void leave_out_flat(const Block& piece);
  /// The coefficient of each channel's regression on the median of the electrodes that are not flat.
  Slopes slopes_of(const Block& piece);
  /// One of the `kernels::reduce_` measures, of each channel.
  std::vector<float> reduced(const Block& block, std::uint32_t measure);

  OpContext context_;
  Pointwise centring_, subtract_;
  std::unique_ptr<Op> reference_, highpass_, spectra_;
  /// The outputs of those three.
  FrameQueue residuals_, highpassed_, densities_;
  Reducer reducer_;
  Pool pieces_, rows_;
  std::vector<bool> is_flat_;
};

}  // namespace dsp
