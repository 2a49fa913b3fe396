// The envelope or the phase of a band, like scipy.signal.hilbert after a band-pass. `design/analytic.h` says
// how.
#pragma once

#include <optional>

#include "core/design/filter/analytic.h"
#include "core/primitives/direct_fir.h"
#include "core/primitives/pointwise.h"
#include "core/primitives/sos_filter.h"
#include "core/stages/base/sliding_op.h"

namespace dsp {

class Hilbert final : public SlidingOp {
 public:
  enum class Measure { envelope, phase };

  struct Settings {
    double highpass_hz = 0;
    double lowpass_hz = 0;
    Measure measure = Measure::envelope;
    /// Below 0 for as much as the band needs.
    double latency_s = -1;
  };

  Hilbert(const OpContext& context, const Settings& settings);

  void process(const Block& block, Output& output) override;
  void drain(Ending ending, Output& output) override;
  void reset() override;

 private:
  void slide(const Block& window, const Block& result) override;

  AnalyticFilter filter_;
  SosFilter first_;
  DigitalBypass words_;
  DirectFir real_, imaginary_;
  Pointwise polar_;
  Pool filtered_, parts_;
};

}  // namespace dsp
