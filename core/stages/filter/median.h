// The median of the frames around each, like scipy.signal.medfilt.
#pragma once

#include "core/stages/base/sliding_op.h"
#include "kernels/filter/median.k"

namespace dsp {

class RunningMedian final : public SlidingOp {
 public:
  static constexpr int widest = 255;

  struct Settings {
    /// Odd.
    int width_frames = 3;
    Edge edge = Edge::zeros;
    /// Whether to put out the signal less its median.
    bool subtract = false;
  };

  RunningMedian(const Setup& setup, const Settings& settings);

 private:
  void slide(const Block& window, const Block& result) override;

  Settings settings_;
  Program<kernels::MedianArgs> program_;
};

}  // namespace dsp
