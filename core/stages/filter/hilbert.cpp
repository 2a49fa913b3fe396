#include "core/stages/filter/hilbert.h"

#include <fmt/format.h>

namespace dsp {

Hilbert::Hilbert(const OpContext& context, const Settings& settings)
    : SlidingOp(context),
      filter_(analytic_filter({settings.highpass_hz, settings.lowpass_hz, input().rate.hz()},
                              settings.latency_s < 0 ? std::nullopt : std::optional(settings.latency_s))),
      first_(stream(), input().channels(), plan_cascade(filter_.first), SosFilter::Direction::forwards),
      words_(stream(), input().table),
      real_(stream(), filter_.taps.size()),
      imaginary_(stream(), filter_.taps.size()),
      polar_(context,
             settings.measure == Measure::phase ? kernels::pointwise_angle : kernels::pointwise_modulus,
             input().channels()),
      filtered_(device()),
      parts_(device()) {
  slide_with({(real_.span() - 1) * filter_.spacing - filter_.ahead, filter_.ahead, PadMode::zeros},
             fmt::format("highpass={} lowpass={}", settings.highpass_hz, settings.lowpass_hz));
  real_.set(1, [&](std::size_t index, std::size_t /*channel*/) { return filter_.taps[index].real(); });
  imaginary_.set(1, [&](std::size_t index, std::size_t /*channel*/) { return filter_.taps[index].imag(); });
  for (Channel& channel : declared_output().table) {
    if (settings.measure != Measure::phase || channel.kind == ChannelKind::digital) continue;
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
  polar_.report();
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

}  // namespace dsp
