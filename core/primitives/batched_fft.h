// FFTs or circular convolutions of many segments of a block. Segments are processed in batches that fit the
// cache, in the layout of kernels/fft/strips.h.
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
  /// Called with each finished batch.
  using Consumer = std::function<void(const Buffer<float>& work, kernels::Strips strips)>;

  /// The transform's size is `min_size` rounded up to a power of two, and at least `kernels::strip_run`.
  BatchedFft(Stream& stream, std::size_t min_size);

  /// `FftPassArgs::twiddles`, for transforms of `size` rows.
  static Buffer<float> upload_twiddles(Stream& stream, std::size_t size);

  [[nodiscard]] std::size_t size() const { return std::size_t{1} << bits_; }
  /// The row of the result that holds bin `index` of the spectrum or, after `convolve_with`, frame `index` of
  /// the convolution.
  [[nodiscard]] std::uint32_t row_of(std::size_t index) const;

  /// Makes `run` convolve each column circularly with its channel's filter, instead of transforming it.
  /// `channels` is 1 for a filter that all channels share.
  void convolve_with(std::size_t channels, const std::function<Complexes(std::size_t channel)>& filter_of);

  /// Loads and transforms `segments` segments of each channel. `how` describes the load; its slices, `strips`
  /// and `samples` are filled in here. `taper` and `means` may be empty if its task does not use them.
  void run(const Block& block, std::size_t segments, const kernels::FftEdgeArgs& how,
           const Buffer<float>& taper, const Buffer<float>& means, const Consumer& consumer);
  /// Stores a batch into `result`, for use in a consumer. `how.task` must be `fft_store_pairs`.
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
