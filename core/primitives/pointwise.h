// Applies a function f to each sample, then a linear map for each channel: (f(x) - centre) * factor + offset.
#pragma once

#include "core/device/launch.h"
#include "core/engine/op.h"
#include "core/engine/warning_counter.h"
#include "kernels/filter/pointwise.k"

namespace dsp {

class Pointwise {
 public:
  struct Line {
    double centre = 0, factor = 1, offset = 0;
    /// Whether the channel bypasses both the function and the linear map.
    bool passes = false;
  };

  /// `function` is one of the `kernels::pointwise_` constants. Each channel's `Line` starts as the identity.
  Pointwise(const OpContext& context, std::uint32_t function, std::size_t channels);

  void set(const std::vector<Line>& lines);
  void set_limits(float minimum, float maximum);
  /// `other` and `third` are for the functions that take them.
  void run(const Block& x, const Block& result, const Block& other = {}, const Block& third = {});
  /// Warns of the results that were not finite, and not yet reported.
  void report() { lost_.report(); }

 private:
  Stream& stream_;
  KernelHandle<kernels::PointwiseArgs> kernel_;
  kernels::PointwiseArgs arguments_;
  Buffer<float> tables_;
  WarningCounter lost_;
};

}  // namespace dsp
