// Classical filters, notches and given sections, in cascade: scipy.signal.sosfilt, or sosfiltfilt with
// `zero_phase`.
#pragma once

#include <memory>
#include <string>

#include "core/design/filter/prototypes.h"
#include "core/engine/op.h"
#include "core/primitives/column_copier.h"
#include "core/primitives/sos_filter.h"
#include "core/primitives/zero_phase.h"

namespace dsp {

class Iir final : public Op {
 public:
  using Initial = SosFilter::Start;

  struct Settings : Prototype {
    /// 0 for none. With both, the design is a band-pass.
    double highpass_hz = 0;
    double lowpass_hz = 0;
    std::string bandstop;
    double notch_hz = 0;
    double quality = 30;
    /// How many multiples of `notch_hz` get a notch, as far as they lie below half the rate.
    int harmonics = 1;
    std::string sos_file;
    bool zero_phase = false;
    /// How a causal filter starts.
    Initial initial = Initial::steady;
    bool operator==(const Settings&) const = default;
  };

  Iir(const OpContext& context, const Settings& settings);

  /// After a small step, as in a sweep, the filter goes on from its state. After a large one the old filter
  /// ends as it would at the end of a stream, and the new one starts steady.
  void update(const Settings& settings);

  [[nodiscard]] std::size_t latency_frames() const override;
  void process(const Block& block, Output& output) override;
  void drain(Ending ending, Output& output) override;
  void reset() override;

 private:
  void design(const Settings& settings);
  void replace(std::unique_ptr<SosFilter> causal, std::unique_ptr<ZeroPhase> zero_phase);
  void drain_replaced(Output& output);

  Settings settings_;
  Sections given_;
  Arrangement arrangement_;
  DigitalBypass digital_;
  /// One of these two exists.
  std::unique_ptr<SosFilter> causal_;
  std::unique_ptr<ZeroPhase> zero_phase_;
  /// The filter from before an update, until it has put out what it holds.
  std::unique_ptr<ZeroPhase> replaced_;
  bool is_running_ = false;
};

}  // namespace dsp
