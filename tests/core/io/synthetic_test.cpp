#include "core/io/simulate/synthetic.h"

#include <cmath>
#include <numbers>
#include <thread>

#include "tests/core/io/recordings.h"

namespace dsp::test {
namespace {

constexpr double uv_per_count = 2.34375;

/// One channel in microvolts, less its mean.
std::vector<double> trace(const Recording& recording, int channel) {
  const std::vector<std::int16_t> counts = samples(recording, std::to_string(channel));
  double mean = 0;
  for (const double count : counts) mean += count / static_cast<double>(counts.size());
  std::vector<double> values(counts.begin(), counts.end());
  for (double& value : values) value = (value - mean) * uv_per_count;
  return values;
}

double covariance(const std::vector<double>& one, const std::vector<double>& other, std::size_t lag = 0) {
  double sum = 0;
  for (std::size_t frame = lag; frame < one.size(); ++frame) sum += one[frame] * other[frame - lag];
  return sum / static_cast<double>(one.size() - lag);
}

TEST(Synthetic, SamplesDependOnTheSeedButNotOnBlocksOrThreads) {
  const SyntheticRecording recording({.channels = 65, .duration_s = 0.2, .seed = 7});
  const std::vector<std::int16_t> whole = samples(recording);
  std::vector<std::jthread> readers;
  for (const std::int64_t block : {1, 37, 3000}) {
    readers.emplace_back([&, block] {
      std::vector<std::int16_t> joined;
      for (std::int64_t frame = 0; frame < 6000; frame += block) {
        const auto part = samples(recording, "all", frame, std::min(block, 6000 - frame));
        joined.insert(joined.end(), part.begin(), part.end());
      }
      EXPECT_TRUE(joined == whole) << block;
    });
  }
  EXPECT_TRUE(samples(SyntheticRecording({.channels = 65, .duration_s = 0.2, .seed = 7})) == whole);
  EXPECT_FALSE(samples(SyntheticRecording({.channels = 65, .duration_s = 0.2, .seed = 8})) == whole);
}

TEST(Synthetic, TheSineIsSampledAtEachChannelsOwnMoment) {
  const SyntheticRecording recording({.channels = 50, .duration_s = 0.003, .wave = Wave::sine});
  const std::vector<std::int16_t> counts = samples(recording);
  ASSERT_EQ(counts.size(), 90 * 50);
  for (std::size_t index = 0; index < counts.size(); ++index) {
    const std::size_t frame = index / 50, channel = index % 50, slot = channel % 24 / 2;
    const double delay_s = recording.signal().table[channel].delay_s;
    ASSERT_NEAR(delay_s, slot / 13.0 / 30000, 1e-15);
    ASSERT_NEAR(counts[index], 400 * std::sin(2 * std::numbers::pi * 1000 * (frame / 30000.0 + delay_s)),
                0.501);
  }
}

TEST(Synthetic, ImpulsesComeTenTimesASecond) {
  std::vector<std::int16_t> expected(200);
  expected[50] = expected[150] = 400;
  EXPECT_EQ(
      samples(SyntheticRecording({.channels = 1, .rate_hz = 1000, .duration_s = 0.2, .wave = Wave::impulse})),
      expected);
}

TEST(Synthetic, NoiseHasItsStatedPartsAndTheCommonPartIsDelayed) {
  const SyntheticRecording recording({.channels = 24, .wave = Wave::noise});
  const auto first = trace(recording, 0), same_moment = trace(recording, 1), late = trace(recording, 23);
  EXPECT_NEAR(covariance(first, same_moment), 144, 3);
  EXPECT_NEAR(covariance(first, first) - covariance(first, same_moment),
              64 + uv_per_count * uv_per_count / 12, 1);
  // White noise under a bell 1.2 frames wide has this covariance with itself.
  const auto expected = [](double lag) { return 144 * std::exp(-lag * lag / (4 * 1.2 * 1.2)); };
  EXPECT_NEAR(covariance(first, late, 1), expected(1 - 11.0 / 13), 3);
  EXPECT_NEAR(covariance(late, first, 1), expected(1 + 11.0 / 13), 3);
}

TEST(Synthetic, SpikesAreWhereTheTruthSays) {
  const SyntheticRecording spiking({.channels = 24, .duration_s = 1}),
      quiet({.channels = 24, .duration_s = 1, .wave = Wave::noise});
  const auto with = samples(spiking), without = samples(quiet);
  const auto spike_uv = [&](std::int64_t frame, int channel) {
    return (with[frame * 24 + channel] - without[frame * 24 + channel]) * uv_per_count;
  };
  int alone = 0;
  for (const auto& spike : spiking.spikes(0, spiking.frames())) {
    if (spiking.spikes(spike.frame - 80, spike.frame + 80).size() > 1) continue;
    ++alone;
    // The trough is a bell of 0.12 ms, met earlier by a channel that is sampled later.
    const double delay_s = spiking.signal().table[spike.channel].delay_s;
    for (const int before : {1, 4}) {
      const double widths = (delay_s - before / 30000.0) / 0.12e-3;
      EXPECT_NEAR(spike_uv(spike.frame - before, spike.channel),
                  spike.amplitude_uv * std::exp(-widths * widths / 2), uv_per_count);
    }
    const int next_row = spike.channel ^ 2;
    const double beside = spike_uv(spike.frame, next_row) / spike.amplitude_uv;
    EXPECT_THAT(beside, testing::AllOf(testing::Gt(0.1), testing::Lt(0.8)));
  }
  EXPECT_GT(alone, 20);
}

TEST(Synthetic, TheTruthFileListsAboutAThousandSpikesASecond) {
  const Scratch scratch;
  const SyntheticRecording recording({.duration_s = 5});
  recording.write_truth({"truth-file", scratch / "truth.csv"});
  std::istringstream lines(scratch.read("truth.csv"));
  std::string line;
  std::getline(lines, line);
  EXPECT_EQ(line, "frame,time,channel,amplitude,unit,sigma");
  const auto spikes = recording.spikes(0, recording.frames());
  EXPECT_NEAR(spikes.size(), 5000, 500);
  for (const auto& spike : spikes) {
    std::getline(lines, line);
    ASSERT_EQ(line, fmt::format("{},{:.9f},{},{},{},{}", spike.frame, spike.frame / 30000.0, spike.channel,
                                spike.amplitude_uv, spike.unit, -spike.amplitude_uv / 8));
  }
  EXPECT_FALSE(std::getline(lines, line));
}

TEST(Synthetic, AnyShapeHasSpikes) {
  for (const auto& [channels, rate_hz] : {std::pair{1, 0.5}, {2, 1000.0}, {1540, 30000.39}, {3, 1e9}}) {
    const SyntheticRecording recording({.channels = channels, .rate_hz = rate_hz, .duration_s = 1000});
    const auto spikes = recording.spikes(0, std::max<std::int64_t>(500, recording.signal().rate.frames(1)));
    ASSERT_FALSE(spikes.empty()) << rate_hz;
    EXPECT_EQ(samples(recording, "all", spikes[0].frame, 2).size(), 2 * channels);
  }
  EXPECT_THAT([] { SyntheticRecording({.channels = 0}); }, refuses("0 channels"));
  EXPECT_THAT([] { SyntheticRecording({.duration_s = -1}); }, refuses("duration=-1"));
}

}  // namespace
}  // namespace dsp::test
