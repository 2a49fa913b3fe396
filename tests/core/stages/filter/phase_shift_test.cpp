#include <numbers>

#include "tests/core/engine/op_fixture.h"

namespace dsp {
namespace {

using PhaseShifts = OpTest;
DSP_ON_EACH_BACKEND(PhaseShifts);

double delay_frames(std::size_t channel) { return static_cast<double>((channel + 5) % 13) / 13; }

ChannelTable multiplexed(std::size_t channels, double rate_hz) {
  ChannelTable table(channels);
  for (std::size_t channel = 0; channel < channels; ++channel)
    table[channel].delay_s = delay_frames(channel) / rate_hz;
  return table;
}

TEST_P(PhaseShifts, AlignSinesThatWereSampledLate) {
  on_each_target([&] {
    for (const auto& [channels, length] : {std::pair(1, 24), {3, 26}, {385, 24}, {20, 100}}) {
      Samples late{900, static_cast<std::size_t>(channels)}, aligned = late;
      for (std::size_t channel = 0; channel < late.channels; ++channel) {
        const double step = 2 * std::numbers::pi * 0.4 / static_cast<double>(1 + channel % 7);
        for (std::size_t frame = 0; frame < late.frames; ++frame) {
          late(frame, channel) = std::sin(step * (static_cast<double>(frame) + delay_frames(channel)));
          aligned(frame, channel) = std::sin(step * static_cast<double>(frame));
        }
      }
      const auto op =
          make_op(fmt::format("dspphaseshift taps={}", length), context_for(multiplexed(channels, rate_hz)));
      const Samples whole = run(*op, late, blockings[0]).samples;
      EXPECT_LT(distance(run(*op, late, blockings[1]).samples, whole), 1e-6) << channels;
      // Near the ends the sine is not known.
      const std::size_t end = length / 2 * channels;
      std::copy_n(whole.values.begin(), end, aligned.values.begin());
      std::copy_n(whole.values.rbegin(), end, aligned.values.rbegin());
      EXPECT_LT(distance(whole, aligned), 1e-3) << channels;
    }
  });
}

TEST_P(PhaseShifts, AnOffsetSurvivesAtTheEndsOfAnyStream) {
  const auto op = make_op("dspphaseshift", context_for(multiplexed(3, rate_hz)));
  for (const std::size_t frames : {0, 1, 5, 23, 24}) {
    const Samples flat{frames, 3, std::vector(frames * 3, 100.0)};
    EXPECT_LT(distance(run(*op, flat, {2}).samples, flat), 1e-3) << frames;
  }
}

TEST_P(PhaseShifts, ADigitalWordPassesExactly) {
  ChannelTable table = multiplexed(2, rate_hz);
  table[1].kind = ChannelKind::digital;
  Samples input = noise(100, 2);
  for (std::size_t frame = 0; frame < input.frames; ++frame) input(frame, 1) = frame % 3 == 0 ? 0xffffff : 0;
  const auto op = make_op("dspphaseshift", context_for(table));
  EXPECT_EQ(run(*op, input, {37}).samples.column(1), input.column(1));
  EXPECT_EQ(op->output().table[0].delay_s, 0);
}

}  // namespace
}  // namespace dsp
