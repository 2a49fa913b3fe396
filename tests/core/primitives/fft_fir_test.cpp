#include "core/primitives/fft_fir.h"

#include "kernels/fft/fft_pass.k"
#include "tests/core/engine/op_fixture.h"

namespace dsp {
namespace {

using FftFirs = OpTest;
DSP_ON_EACH_BACKEND(FftFirs);

/// Filter c is a tap of 1 at lag 0, and one of -0.5 at a lag that depends on c.
TEST_P(FftFirs, SharedAndOwnEchoesEqualThePlainLoop) {
  for (const auto& [channels, count, taps] :
       {std::array<std::size_t, 3>{1, 1, 257}, {3, 3, 500}, {11, 1, 500}, {21, 21, 257}, {2, 1, 4097}}) {
    const Samples input = noise(taps - 1 + 16001 / std::min<std::size_t>(channels, 8), channels);
    Samples right{input.frames - taps + 1, channels};
    std::vector filters(count, std::vector<double>(taps));
    for (std::size_t channel = 0; channel < channels; ++channel) {
      const std::size_t own = channel % count, lag = taps - 1 - 7 * own;
      filters[own][0] = 1;
      filters[own][lag] = -0.5;
      for (std::size_t frame = 0; frame < right.frames; ++frame)
        right(frame, channel) =
            input(frame + taps - 1, channel) - 0.5 * input(frame + taps - 1 - lag, channel);
    }
    const bool is_live = taps > 500;
    const auto fir = FftFir::make(context_for(ChannelTable(channels), is_live), taps);
    fir->set(filters);
    on_each_target([&] {
      const Block result = new_block(right);
      fir->run(block_of(input), result);
      EXPECT_LT(distance(samples_of(result), right), 1e-6 * right.peak()) << right.channels << " channels";
    });
  }
}

TEST(FftPasses, OnlyGpusWithWideSubgroupsTakeFiveStagesAtOnce) {
  EXPECT_EQ(kernels::fft_pass_plan(10, {.subgroup = 32}), 2);
  EXPECT_EQ(kernels::fft_pass_plan(10, {.subgroup = 8}), 3);
}

}  // namespace
}  // namespace dsp
