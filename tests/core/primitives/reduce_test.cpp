#include "core/primitives/reduce.h"

#include <numeric>

#include "tests/core/engine/op_fixture.h"

namespace dsp {
namespace {

using Reducers = OpTest;
DSP_ON_EACH_BACKEND(Reducers);

double plain_measure(std::span<const double> values, std::uint32_t measure) {
  const auto count = static_cast<double>(values.size());
  const auto [lowest, highest] = std::ranges::minmax(values);
  const double mean = std::reduce(values.begin(), values.end()) / count;
  double variance = 0;
  for (const double value : values) variance += (value - mean) * (value - mean) / count;
  const std::array measures{mean,    std::sqrt(variance), std::sqrt(variance + mean * mean), lowest,
                            highest, highest - lowest};
  return measures.at(measure);
}

TEST_P(Reducers, EachMeasureEqualsThePlainLoopAtAwkwardSizes) {
  for (const auto& [channels, length] :
       {std::array<std::size_t, 2>{1, 7}, {2, 2000}, {19, 257}, {67, 1001}}) {
    const std::size_t window = length;
    const Samples input = noise(3 * window, channels, 5);
    for (std::uint32_t measure = kernels::reduce_mean; measure <= kernels::reduce_range; ++measure) {
      Samples right{3, channels};
      for (std::size_t channel = 0; channel < channels; ++channel) {
        const std::vector<double> column = input.column(channel);
        for (std::size_t frame = 0; frame < right.frames; ++frame)
          right(frame, channel) = plain_measure(std::span(column).subspan(frame * window, window), measure);
      }
      on_each_target([&] {
        const Block result = new_block(right);
        Reducer(stream()).measure(block_of(input), window, window, measure, result);
        EXPECT_LT(distance(samples_of(result), right), 1e-6 * right.peak())
            << "measure " << measure << " of " << window;
      });
    }
  }
}

}  // namespace
}  // namespace dsp
