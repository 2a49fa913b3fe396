// Convolves directly, at one rate or between two.
#pragma once

#include <functional>

#include "core/device/launch.h"
#include "core/signal/block.h"
#include "core/signal/rate.h"
#include "kernels/filter/fir.k"

namespace dsp {

/// Gives tap `index` of a channel's filter, which is that of a convolution: tap 0 weighs the newest frame.
using TapOf = std::function<double(std::size_t index, std::size_t channel)>;

class DirectFir {
 public:
  /// The filter runs at `up` times the input's rate. `set` must follow before `run`.
  DirectFir(Stream& stream, std::size_t taps, Ratio ratio = {});

  /// The frames that an output reads. The oldest may have no weight.
  [[nodiscard]] std::size_t span() const { return (branch_taps_ - 1) * ratio_.down + branches_; }
  /// `channels` is 1 for a filter that all share.
  void set(std::size_t channels, const TapOf& tap_of);

  /// Frame n of `result` reads `span` frames of `window`, from frame `(start + n * down) / up` on. With a
  /// `spacing`, for a shared filter at one rate, they lie that many frames apart.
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
