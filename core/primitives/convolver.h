// FIR filtering, as scipy.signal.convolve with mode="valid", of the overlapping windows that `History` gives.
//
// Short filters are convolved directly. Long ones use overlap-save FFT convolution, which must wait for whole
// segments. To avoid that latency, a live stream stays direct up to 4096 taps, where a file switches above
// 256.
#pragma once

#include <optional>

#include "core/engine/history.h"
#include "core/engine/op.h"
#include "core/primitives/direct_fir.h"
#include "core/primitives/fft_fir.h"

namespace dsp {

class Convolver {
 public:
  /// Throws if `taps` exceeds `limits::fir_taps`. Call `set` before `run`.
  Convolver(const OpContext& context, std::size_t taps);

  /// The frames that `History` must supply around each block, for a causal or a centred filter.
  [[nodiscard]] Halo halo(bool is_centred, PadMode edge) const;
  /// One filter for all channels, or one for each.
  void set(const std::vector<std::vector<double>>& filters);
  void run(const Block& window, const Block& result);

 private:
  std::size_t taps_;
  /// One of these two exists.
  std::optional<DirectFir> direct_;
  std::unique_ptr<FftFir> transform_;
};

}  // namespace dsp
