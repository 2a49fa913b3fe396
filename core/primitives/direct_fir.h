// Direct (time-domain) FIR filtering and polyphase resampling, as scipy.signal.upfirdn.
#pragma once

#include <functional>

#include "core/device/launch.h"
#include "core/signal/block.h"
#include "core/signal/rate.h"
#include "kernels/filter/fir.k"

namespace dsp {

/// Returns tap `index` of a channel's filter, in convolution order: tap 0 multiplies the newest frame.
using TapOf = std::function<double(std::size_t index, std::size_t channel)>;

class DirectFir {
 public:
  /// The filter is defined at `up` times the input's rate. Call `set` before `run`.
  DirectFir(Stream& stream, std::size_t taps, Ratio ratio = {});

  /// The number of input frames that one output reads. The oldest may have weight 0, because the filter is
  /// padded.
  [[nodiscard]] std::size_t span() const { return (branch_taps_ - 1) * ratio_.down + branches_; }
  /// `channels` is 1 for a filter that all share.
  void set(std::size_t channels, const TapOf& tap_of);

  /// Frame n of `result` reads `span()` frames of `window`, from frame `(start + n * down) / up` on.
  /// `spacing` puts the taps that many frames apart (dilation); it needs a filter that all channels share,
  /// and no change of rate.
  void run(const Block& window, const Block& result, std::size_t start = 0, std::size_t spacing = 1) const;

 private:
  Stream& stream_;
  std::size_t taps_;
  Ratio ratio_;
  std::size_t branches_;
  std::uint32_t variant_;
  std::size_t branch_taps_, table_ = 1;
  KernelHandle<kernels::FirArgs> kernel_;
  Buffer<float> weights_;
};

}  // namespace dsp
