// Means, deviations and extremes of each channel over segments of a block.
#pragma once

#include "core/device/launch.h"
#include "core/device/pool.h"
#include "core/signal/block.h"
#include "kernels/reduce/reduce.k"

namespace dsp {

/// A `measure` is one of the kernel's. Results are segments by channels.
class Reducer {
 public:
  /// The two numbers of a summary, as the kernel describes them.
  struct Pair {
    Buffer<float> first, second;
  };

  explicit Reducer(Stream& stream)
      : stream_(stream), kernel_(stream.device(), kernels::reduce), levels_(stream.device()) {}

  /// For `count` segments of `length` frames.
  Pair pairs(const Block& block, kernels::Segments segments, std::size_t count, std::size_t length,
             std::uint32_t measure);
  /// For as many windows as `result` has frames.
  void measure(const Block& block, std::size_t window, std::size_t hop, std::uint32_t measure,
               const Block& result);

 private:
  /// Puts the measure itself into `result`, if that is not empty.
  Pair reduce(Pair items, kernels::ReduceArgs level, std::size_t length, const Buffer<float>& result);

  Stream& stream_;
  KernelHandle<kernels::ReduceArgs> kernel_;
  Pool levels_;
};

}  // namespace dsp
