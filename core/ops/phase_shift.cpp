#include "core/ops/phase_shift.h"

#include <algorithm>
#include <map>

#include "core/design/fractional_delay.h"
#include "core/device/transfers.h"
#include "core/error.h"
#include "core/limits.h"
#include "core/ops/channel_tables.h"

namespace dsp {
namespace {

std::size_t checked_taps(int taps) {
  if (taps < 2 || taps > limits::fir_taps || taps % 2 != 0) {
    fail(Fault::settings, "taps={} is not an even number from 2 to {}", taps, limits::fir_taps);
  }
  return taps;
}

std::uint32_t fir_variant(std::size_t taps) { return taps % 24 == 0 || taps > 96 ? 24 : 8; }

/// A digital word cannot be interpolated. Its weights are a single 1, which passes it exactly.
double delay_frames(const Signal& signal, std::size_t index) {
  const Channel& channel = signal.table[index];
  const double frames = channel.kind == ChannelKind::digital ? 0 : channel.delay_s * signal.rate.hz();
  if (!(frames >= 0 && frames <= 1)) {
    fail(Fault::settings, "channel {} has an ADC delay of {} s, which is not within one frame", index,
         channel.delay_s);
  }
  return frames;
}

}  // namespace

PhaseShift::PhaseShift(const Setup& setup, const Settings& settings)
    : Op(setup), taps_(checked_taps(settings.taps)), fir_(device(), kernels::fir, fir_variant(taps_)) {
  const std::size_t channels = input().channels();
  std::map<double, std::vector<double>> by_delay;
  for (std::size_t index = 0; index < channels; ++index) by_delay[delay_frames(input(), index)];
  for (Channel& channel : declared_output().table) channel.delay_s = 0;
  if (by_delay.size() == 1 && by_delay.contains(0)) return;

  // The weights, and two seams of twice the taps.
  check_held_frames(fmt::format("taps={}", taps_), 5.0 * static_cast<double>(taps_), channels);
  for (auto& [delay, weights] : by_delay) weights = fractional_delay(settings.taps, delay);
  weights_ = upload(
      stream(),
      channel_tables(round_up(taps_, fir_variant(taps_)), channels, [&](std::size_t tap, std::size_t index) {
        return tap < taps_ ? by_delay[delay_frames(input(), index)][tap] : 0;
      }));
  history_.emplace(stream(), channels, taps_ / 2, taps_ / 2 - 1);
}

void PhaseShift::process(const Block& block, Output& output) {
  if (history_) {
    shift(history_->push(block), output);
  } else {
    output.put(block);
  }
}

void PhaseShift::drain(Ending /*ending*/, Output& output) {
  if (history_) shift(history_->drain(), output);
}

void PhaseShift::reset() {
  if (history_) history_->reset();
}

void PhaseShift::shift(const History::Ready& ready, Output& output) {
  if (ready.frames == 0) return;
  Block result = new_block(ready.first_frame, ready.frames);
  Launch launch(stream());
  for (const Block& window : ready.windows) {
    const Block inner = history_->inner(window);
    launch.run(fir_,
               {.x = launch.in(window.samples),
                .y = launch.out(result.part(inner.first_frame - ready.first_frame, inner.frames()).samples),
                .weights = launch.in(weights_),
                .frames = static_cast<std::uint32_t>(inner.frames()),
                .channels = static_cast<std::uint32_t>(inner.channels),
                .taps = static_cast<std::uint32_t>(taps_)},
               Grid::per_sample(inner.frames(), inner.channels, kernels::fir_run).costing(taps_));
  }
  output.put(std::move(result));
}

}  // namespace dsp
