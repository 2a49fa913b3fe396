#include "core/base/error.h"
#include "core/design/learn/whitening.h"
#include "tests/core/engine/op_fixture.h"

namespace dsp {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Each channel shares much with the one before it, on an offset.
Samples correlated(std::size_t frames, std::size_t channels) {
  Samples samples = noise(frames, channels);
  for (std::size_t index = 1; index < samples.values.size(); ++index)
    samples.values[index] += 0.9 * samples.values[index - 1];
  for (double& value : samples.values) value = static_cast<float>(value + 50);
  return samples;
}

double covariance(const Samples& x, std::size_t frames, std::size_t first, std::size_t second) {
  long double sum = 0, first_sum = 0, second_sum = 0;
  for (std::size_t frame = 0; frame < frames; ++frame) {
    sum += x(frame, first) * x(frame, second);
    first_sum += x(frame, first);
    second_sum += x(frame, second);
  }
  return static_cast<double>((sum - first_sum * second_sum / frames) / frames);
}

class Whitening : public OpTest {
 protected:
  static std::string learning(std::size_t frames, int neighbours = 0) {
    return fmt::format("dspwhiten calibration={} screen=false neighbours={}",
                       static_cast<double>(frames) / rate_hz, neighbours);
  }
};
DSP_ON_EACH_BACKEND(Whitening);

TEST_P(Whitening, AnyWidthEqualsThePlainLoop) {
  constexpr std::size_t learned = 1030;
  for (const auto& [channels, neighbours] : {std::pair(1, 0), {3, 0}, {33, 0}, {385, 8}}) {
    const Samples input = correlated(1300, channels);
    const ChannelTable table(channels);
    const SparseMatrix matrix = whitening_matrix(
        neighbours > 0 ? nearest_neighbours(table, neighbours) : all_neighbours(table),
        [&](std::uint32_t first, std::uint32_t second) { return covariance(input, learned, first, second); },
        1e-6, Arena(1));
    Samples right{input.frames, input.channels};
    for (std::size_t index = 0; index < right.values.size(); ++index) {
      const SparseRow& row = matrix[index % channels];
      for (std::size_t term = 0; term < row.columns.size(); ++term) {
        right.values[index] += row.weights[term] * input(index / channels, row.columns[term]);
      }
    }
    on_each_target([&, wanted = neighbours] {
      for (const auto& sizes : blockings) {
        const auto op = make_op(learning(learned, wanted), context_for(table));
        EXPECT_LT(distance(run(*op, input, sizes).samples, right), 1e-5 * right.peak()) << input.channels;
      }
    });
  }
  EXPECT_THAT(warnings, testing::IsEmpty());
}

TEST_P(Whitening, TheResultIsWhiteAndOtherChannelsPassExactly) {
  ChannelTable table(7);
  table[1].kind = ChannelKind::digital;
  table[3].usable = false;
  Samples input = correlated(3000, 7);
  for (std::size_t frame = 0; frame < input.frames; ++frame) input(frame, 6) = 7.25;
  const auto op = make_op(learning(60000), context_for(table));
  const Samples output = run(*op, input, {999}).samples;
  for (const int first : {0, 2, 4, 5}) {
    for (const int second : {0, 2, 4, 5})
      EXPECT_NEAR(covariance(output, 3000, first, second), first == second, 1e-4);
  }
  EXPECT_TRUE(output.column(1) == input.column(1) && output.column(3) == input.column(3));
  std::vector<double> deviations;
  for (const int sound : {0, 2, 4, 5}) deviations.push_back(std::sqrt(covariance(input, 3000, sound, sound)));
  EXPECT_THAT(output.column(6), testing::Each(testing::DoubleNear(7.25 / median(deviations), 1e-4)));
}

TEST_P(Whitening, TooLittleToLearnFromPassesWithAWarning) {
  const Samples input = correlated(5, 8);
  const auto op = make_op("dspwhiten", context_for(ChannelTable(8)));
  EXPECT_EQ(distance(run(*op, input, {2}).samples, input), 0);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("too few")));
}

TEST_P(Whitening, AGapDuringCalibrationKeepsIndicesTrue) {
  const auto op = make_op(learning(500), context_for(ChannelTable(2)));
  Gathered output(stream());
  output.allows_gaps = true;
  feed(*op, correlated(300, 2), {100}, output, 0);
  op->drain(Ending::gap, output);
  EXPECT_EQ(output.puts, 0);
  feed(*op, correlated(300, 2), {100}, output, 1000);
  EXPECT_EQ(output.samples.frames, 600);
  EXPECT_EQ(output.next_frame, 1300);
}

TEST_P(Whitening, LiveCalibrationDropsItsFramesAndSurvivesAReset) {
  const auto op = make_op(learning(250), context_for(ChannelTable(2), true));
  Gathered output(stream());
  output.next_frame = 250;
  feed(*op, correlated(300, 2), {100}, output, 0);
  op->reset();
  feed(*op, correlated(10, 2), {10}, output, 300);
  EXPECT_EQ(output.samples.frames, 60);
}

TEST_P(Whitening, ACalibrationBeyondTheLimitIsRefused) {
  EXPECT_THAT([&] { make_op(learning(600 * rate_hz), context_for(ChannelTable(384))); },
              testing::ThrowsMessage<Error>(HasSubstr("calibration=600")));
}

}  // namespace
}  // namespace dsp
