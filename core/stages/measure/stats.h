// One statistic of each channel in each window.
#pragma once

#include <optional>

#include "core/primitives/pointwise.h"
#include "core/primitives/reduce.h"
#include "core/primitives/window_ranks.h"
#include "core/stages/base/windowed_op.h"

namespace dsp {

class Stats final : public WindowedOp {
 public:
  /// The first six have the values of the kernel's measures.
  enum class Measure { mean, std, rms, min, max, peak_to_peak, noise, percentile };

  struct Settings : WindowSettings {
    Measure measure = Measure::rms;
    double percentile = 50;
    /// Whether each frame also becomes a report.
    bool post_messages = false;
  };

  Stats(const OpContext& context, const Settings& settings);

 private:
  void measure(const Block& frames, const Block& result) override;
  void inspect(const Block& result) override;

  Settings settings_;
  std::optional<Reducer> reducer_;
  std::optional<WindowRanks> ranks_;
  /// From a median deviation to a standard one.
  std::optional<Pointwise> scaler_;
};

}  // namespace dsp
