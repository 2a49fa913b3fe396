// The median of the frames around each, like scipy.signal.medfilt.
#pragma once

#include "core/stages/base/sliding_op.h"
#include "kernels/filter/median.k"

namespace dsp {

class Median final : public SlidingOp {
 public:
  static constexpr int widest = 255;

  struct Settings {
    /// Odd.
    int width_frames = 3;
    PadMode edge = PadMode::zeros;
    /// Whether to put out the signal less its median.
    bool subtract = false;
  };

  Median(const OpContext& context, const Settings& settings);

 private:
  void slide(const Block& window, const Block& result) override;

  Settings settings_;
  KernelHandle<kernels::MedianArgs> kernel_;
};

}  // namespace dsp
