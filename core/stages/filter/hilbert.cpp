// dsphilbert: the envelope or phase of a frequency band. It approximates scipy.signal.hilbert of the
// band-passed signal.
//
// An IIR filter is followed by a complex FIR filter, whose output is the analytic signal. `analytic_filter`
// designs both.
#include <optional>

#include "core/design/filter/analytic.h"
#include "core/engine/stage.h"
#include "core/primitives/direct_fir.h"
#include "core/primitives/pointwise.h"
#include "core/primitives/sos_filter.h"
#include "core/stages/base/sliding_op.h"

namespace dsp {
namespace {

class Hilbert final : public SlidingOp {
 public:
  enum class Measure { envelope, phase };

  struct Settings {
    double highpass_hz = 0;
    double lowpass_hz = 0;
    Measure measure = Measure::envelope;
    double latency_s = -1;
  };

  Hilbert(const OpContext& context, const Settings& settings);

  void process(const Block& block, Output& output) override;
  void drain(Ending ending, Output& output) override;
  void reset() override;
  [[nodiscard]] double output_period() const override { return is_phase_ ? 360 : 0; }
  [[nodiscard]] std::size_t settling_frames() const override {
    return SlidingOp::settling_frames() + decay_frames(cascade_.sections, 3e-4);
  }

 private:
  void slide(const Block& window, const Block& result) override;

  bool is_phase_;
  AnalyticFilter filter_;
  Cascade cascade_;
  SosFilter first_;
  DigitalBypass words_;
  DirectFir real_, imaginary_;
  Pointwise polar_;
  Pool filtered_, parts_;
};

Hilbert::Hilbert(const OpContext& context, const Settings& settings)
    : SlidingOp(context),
      is_phase_(settings.measure == Measure::phase),
      filter_(analytic_filter({settings.highpass_hz, settings.lowpass_hz, input().rate.hz()},
                              settings.latency_s < 0 ? std::nullopt : std::optional(settings.latency_s))),
      cascade_(plan_cascade(filter_.first)),
      first_(stream(), input().channels(), cascade_, SosFilter::Direction::forwards),
      words_(stream(), input().table),
      real_(stream(), filter_.taps.size()),
      imaginary_(stream(), filter_.taps.size()),
      polar_(context, is_phase_ ? kernels::pointwise_angle : kernels::pointwise_modulus, input().channels()),
      filtered_(device()),
      parts_(device()) {
  slide_with({(real_.span() - 1) * filter_.spacing - filter_.ahead, filter_.ahead, PadMode::zeros},
             fmt::format("highpass={} lowpass={}", settings.highpass_hz, settings.lowpass_hz));
  real_.set(1, [&](std::size_t index, std::size_t /*channel*/) { return filter_.taps[index].real(); });
  imaginary_.set(1, [&](std::size_t index, std::size_t /*channel*/) { return filter_.taps[index].imag(); });
  for (Channel& channel : declared_output().table) {
    if (!is_phase_ || channel.kind == ChannelKind::digital) continue;
    channel.unit = "deg";
    channel.resolution = 0.01;
  }
  context.logger.inform(
      fmt::format("looks {:.3g} s ahead; a lasting tone in the band is within {:.1f}% and {:.1f} degrees",
                  input().rate.seconds(static_cast<std::int64_t>(filter_.ahead)),
                  100 * filter_.envelope_error, filter_.phase_error_degrees));
}

void Hilbert::process(const Block& block, Output& output) {
  const Block filtered{filtered_.take<float>(block.samples.size()), block.channels, block.first_frame};
  first_.run(block, filtered);
  words_.restore(block, filtered);
  SlidingOp::process(filtered, output);
}

void Hilbert::drain(Ending ending, Output& output) {
  SlidingOp::drain(ending, output);
  if (ending == Ending::end_of_stream) polar_.report();
  reset();
}

void Hilbert::reset() {
  SlidingOp::reset();
  first_.restart(SosFilter::Start::steady);
}

void Hilbert::slide(const Block& window, const Block& result) {
  const Block imaginary{parts_.take<float>(result.samples.size()), result.channels};
  real_.run(window, result, 0, filter_.spacing);
  imaginary_.run(window, imaginary, 0, filter_.spacing);
  polar_.run(result, result, imaginary);
}

OptionTable<Hilbert::Settings> hilbert_options() {
  using Settings = Hilbert::Settings;
  const Choices measures{
      "AnalyticMeasure",
      {{Hilbert::Measure::envelope, "envelope", "Amplitude envelope, in the signal's unit"},
       {Hilbert::Measure::phase, "phase",
        "Phase in degrees, from -180 to 180, with 0 at the oscillation's peak"}}};
  return {
      number("highpass", &Settings::highpass_hz, {0, 1e9}, "Lower edge of the frequency band, in Hz")
          .changeable(When::playing),
      number("lowpass", &Settings::lowpass_hz, {0, 1e9}, "Upper edge of the frequency band, in Hz")
          .changeable(When::playing),
      choice("measure", &Settings::measure, measures, "Whether to output the band's envelope or its phase"),
      number("latency", &Settings::latency_s, {-1, 1e6},
             "How long to wait for later signal, in seconds. A shorter wait is less accurate, and with 0 "
             "only past signal is used. With -1, it waits long enough for an error within 1%: 1.5 / W "
             "seconds, where W is the band-pass's transition width in Hz"),
  };
}

Stage<Hilbert> describe_hilbert() {
  return {{.name = "dsphilbert",
           .title = "Envelope and phase",
           .category = StageSummary::Category::analyzer,
           .summary = "Computes the envelope or the phase of a frequency band, like a band-pass followed by "
                      "a Hilbert transform. You can trade accuracy for lower latency",
           .usage = "highpass=150 lowpass=250",
           .examples = {{"highpass=1000 lowpass=4000 latency=0.001"}}},
          hilbert_options()};
}

const Registration<describe_hilbert> hilbert_registration;

}  // namespace
}  // namespace dsp
