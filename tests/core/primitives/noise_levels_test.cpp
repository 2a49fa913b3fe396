#include "core/primitives/noise_levels.h"

#include "tests/core/engine/op_fixture.h"

namespace dsp {
namespace {

using Noise = OpTest;
DSP_ON_EACH_BACKEND(Noise);

TEST_P(Noise, AnyLengthEqualsThePlainLoop) {
  for (const std::size_t frames : {2, 31, 100, 300, 400, 700, 1500, 5001}) {
    const Samples input = noise(frames, 35, 2);
    const Block block = block_of(input);
    Samples right{1, input.channels};
    for (std::size_t channel = 0; channel < input.channels; ++channel) {
      std::vector<double> column = input.column(channel);
      const double centre = median(column);
      for (double& value : column) value = std::abs(value - centre);
      right(0, channel) = median(column) / 0.6744897501960817;
    }
    on_each_target([&] {
      const Samples levels{1, input.channels, NoiseLevels(stream(), frames).measure(block)};
      EXPECT_LT(distance(levels, right), 1e-6) << frames << " frames, first level " << levels(0, 0);
    });
  }
}

}  // namespace
}  // namespace dsp
