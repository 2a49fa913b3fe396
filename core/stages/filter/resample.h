// Changes the rate by a fraction, like scipy.signal.resample_poly. Output k stands at input `k * down / up`.
#pragma once

#include <optional>
#include <string>

#include "core/primitives/direct_fir.h"
#include "core/stages/base/sliding_op.h"

namespace dsp {

class Resample final : public SlidingOp {
 public:
  struct Settings {
    /// This, or `up` and `down`, or else the wish. 0 where not set.
    double rate_hz = 0;
    int up = 0;
    int down = 0;
    /// A filter at `up` times the input's rate, with a gain of 1.
    std::string taps_file;
    /// Without it, each output is the last input that is not later.
    bool anti_alias = true;
    PadMode edge = PadMode::nearest;
    OutputConstraints constraints;
  };

  Resample(const OpContext& context, const Settings& settings);

 private:
  void slide(const Block& window, const Block& result) override;

  /// The filter's delay, at its own rate.
  std::size_t centre_ = 0;
  std::optional<DirectFir> sums_;
};

}  // namespace dsp
