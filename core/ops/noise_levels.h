// Each channel's noise, as a standard deviation.
#pragma once

#include <vector>

#include "core/ops/summaries.h"
#include "core/ops/window_ranks.h"

namespace dsp {

class NoiseLevels {
 public:
  enum class Estimator {
    mad,  ///< median(|x - median(x)|) / 0.6745, which spikes hardly affect.
    rms,
  };

  NoiseLevels(Stream& stream, std::size_t most_frames, Estimator estimator = Estimator::mad);

  /// Only the levels leave the device.
  [[nodiscard]] std::vector<double> measure(const Block& frames);

 private:
  Stream& stream_;
  Estimator estimator_;
  WindowRanks ranks_;
  Summaries summaries_;
  Pool levels_;
};

}  // namespace dsp
