// Fourier transforms of many segments of a block, a batch at a time, so that the work stays in cache.
#pragma once

#include <functional>
#include <vector>

#include "core/design/filter/fourier.h"
#include "core/device/launch.h"
#include "core/device/pool.h"
#include "core/signal/block.h"
#include "kernels/fft/fft_edge.k"
#include "kernels/fft/fft_pass.k"

namespace dsp {

class BatchedFft {
 public:
  /// Gets each batch when it is done.
  using Consumer = std::function<void(const Buffer<float>& work, kernels::Strips strips)>;

  /// Its size is the next power of two.
  BatchedFft(Stream& stream, std::size_t min_size);

  [[nodiscard]] std::size_t size() const { return std::size_t{1} << bits_; }
  /// Where a bin of the spectrum lies, or else that frame of the convolution.
  [[nodiscard]] std::uint32_t row_of(std::size_t index) const;

  /// From now on each column is circularly convolved with its channel's filter, in place of just transformed.
  /// `channels` is 1 for a filter that all share.
  void convolve_with(std::size_t channels, const std::function<Complexes(std::size_t channel)>& filter_of);

  /// `how` has all but the slices and the strips. `taper` and `means` may be empty if it does not use them.
  void run(const Block& block, std::size_t segments, const kernels::FftEdgeArgs& how,
           const Buffer<float>& taper, const Buffer<float>& means, const Consumer& consumer);
  /// For a consumer: `how` is a task that stores.
  void store(const Buffer<float>& work, kernels::Strips strips, kernels::FftEdgeArgs how,
             const Block& result) const;

 private:
  struct Pass {
    std::uint32_t low_bit, stages;
    KernelHandle<kernels::FftPassArgs> kernel;
  };

  [[nodiscard]] Grid edge_grid(kernels::Strips strips) const;
  void run_pass(const Pass& pass, const Buffer<float>& work, kernels::Strips strips, bool is_backwards) const;

  Stream& stream_;
  std::uint32_t bits_;
  KernelHandle<kernels::FftEdgeArgs> edge_;
  /// From the lowest bits up.
  std::vector<Pass> passes_;
  Buffer<float> twiddles_, response_;
  std::size_t table_ = 0;
  Pool work_;
};

}  // namespace dsp
