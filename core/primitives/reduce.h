// The mean, standard deviation, RMS, minimum, maximum or range of each channel over segments of a block, by
// tree reduction on the device.
#pragma once

#include "core/device/launch.h"
#include "core/device/pool.h"
#include "core/signal/block.h"
#include "kernels/reduce/reduce.k"

namespace dsp {

/// A `measure` is one of the constants `kernels::reduce_mean` to `reduce_range`. Results have the shape
/// [segments][channels].
class Reducer {
 public:
  /// Partial results. kernels/reduce/reduce.k says what the two numbers are for each measure.
  struct Pair {
    Buffer<float> first, second;
  };

  explicit Reducer(Stream& stream)
      : stream_(stream), kernel_(stream.device(), kernels::reduce), levels_(stream.device()) {}

  /// The partial results of `count` segments of `length` frames.
  Pair pairs(const Block& block, kernels::Segments segments, std::size_t count, std::size_t length,
             std::uint32_t measure);
  /// Frame n of `result` is the measure over the `window` frames from frame n * hop on.
  void measure(const Block& block, std::size_t window, std::size_t hop, std::uint32_t measure,
               const Block& result);

 private:
  /// Runs all levels. If `result` is not empty, the last level writes the finished measure there.
  Pair reduce(Pair items, kernels::ReduceArgs level, std::size_t length, const Buffer<float>& result);

  Stream& stream_;
  KernelHandle<kernels::ReduceArgs> kernel_;
  Pool levels_;
};

}  // namespace dsp
