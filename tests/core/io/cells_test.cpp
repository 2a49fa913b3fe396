#include <cmath>
#include <map>
#include <numbers>

#include "core/design/spatial/shanks.h"
#include "core/io/simulate/synthetic.h"
#include "tests/core/io/recordings.h"

namespace dsp::test {
namespace {

using Simulation = SyntheticRecording::Settings;

/// What the cells and the coloured noise add to the plain noise, in µV. Rounding adds 1 µV of noise.
std::vector<double> added_uv(Simulation settings, const TissueSettings& tissue) {
  const std::vector<std::int16_t> with = samples(SyntheticRecording(settings, tissue));
  settings.wave = Wave::noise;
  const std::vector<std::int16_t> without = samples(SyntheticRecording(settings));
  std::vector<double> added;
  for (std::size_t index = 0; index < with.size(); ++index)
    added.push_back((with[index] - without[index]) * 2.34375);
  return added;
}

/// The mean product of each sample with the one `distance` before it.
double lagged_product(const std::vector<double>& values, std::size_t distance) {
  double sum = 0;
  for (std::size_t index = distance; index < values.size(); ++index)
    sum += values[index] * values[index - distance];
  return sum / static_cast<double>(values.size() - distance);
}

std::map<int, std::vector<TrueSpike>> trains_of(const SyntheticRecording& recording) {
  std::map<int, std::vector<TrueSpike>> trains;
  for (const TrueSpike& spike : recording.spikes(0, recording.frames())) trains[spike.unit].push_back(spike);
  return trains;
}

TEST(Cells, SamplesAndSpikesDoNotDependOnBlocksOnAnyProbe) {
  for (const auto& [probe, rate_hz, shanks] : {std::tuple{ProbeLayout::neuropixels_1, 30000.39, 1},
                                               {ProbeLayout::neuropixels_2, 30000, 4},
                                               {ProbeLayout::neuropixels_ultra, 30000, 1},
                                               {ProbeLayout::linear, 20000, 1},
                                               {ProbeLayout::tetrodes, 40000, 5},
                                               {ProbeLayout::utah, 15000, 20}}) {
    const SyntheticRecording recording({20, rate_hz, 3000 / rate_hz, Wave::cells, 1, probe},
                                       {{.units = 20}, {.drift_um = 20, .drift_period_s = 1}});
    EXPECT_EQ(find_shanks(recording.signal().table).size(), shanks);
    std::vector<std::int16_t> joined;
    std::size_t spikes = 0;
    for (std::int64_t frame = 0, block = 1; frame < 3000; frame += block++) {
      const auto part = samples(recording, "all", frame, std::min(block, 3000 - frame));
      joined.insert(joined.end(), part.begin(), part.end());
      spikes += recording.spikes(frame, frame + block).size();
    }
    EXPECT_TRUE(joined == samples(recording)) << rate_hz;
    EXPECT_EQ(spikes, recording.spikes(0, 3000).size());
    EXPECT_GT(spikes, 0);
  }
}

TEST(Cells, SpikesOfBothSignsAreWhereTheTruthSays) {
  const Simulation settings{
      .channels = 16, .duration_s = 2, .wave = Wave::cells, .probe = ProbeLayout::linear};
  const TissueSettings tissue{
      {.units = 12, .far_cells = 0, .positive = 0.5}, {.drift_um = 30, .drift_period_s = 2}, 0};
  const SyntheticRecording recording(settings, tissue);
  const std::vector<double> added = added_uv(settings, tissue);
  std::map<bool, int> by_sign;
  for (const TrueSpike& spike : recording.spikes(200, recording.frames() - 200)) {
    if (recording.spikes(spike.frame - 120, spike.frame + 120).size() > 1) continue;
    ++by_sign[spike.amplitude_uv > 0];
    EXPECT_NEAR(added[spike.frame * 16 + spike.channel], spike.amplitude_uv, 2.35);
    for (std::int64_t index = (spike.frame - 5) * 16; index < (spike.frame + 5) * 16; ++index)
      ASSERT_LT(added[index] / spike.amplitude_uv, 1 + 2.35 / std::abs(spike.amplitude_uv));
  }
  EXPECT_GT(std::min(by_sign[false], by_sign[true]), 8);
}

TEST(Cells, SpikesShrinkInBurstsAndKeepARefractoryPeriod) {
  for (const double bursting : {0.0, 1.0}) {
    const SyntheticRecording recording({.channels = 4, .duration_s = 60, .wave = Wave::cells},
                                       {{.units = 10, .far_cells = 0, .bursting = bursting}});
    double all = 0, close = 0, ratios = 0;
    for (const auto& [unit, train] : trains_of(recording)) {
      for (std::size_t index = 1; index < train.size(); ++index, ++all) {
        const std::int64_t interval = train[index].frame - train[index - 1].frame;
        ASSERT_GE(interval, 85);
        if (interval > 240) continue;
        ++close;
        ratios += train[index].amplitude_uv / train[index - 1].amplitude_uv;
      }
    }
    // By chance, 5 ms at 10 Hz hold a spike one time in twenty. In a burst, every other spike has a
    // successor.
    EXPECT_NEAR(close / all, bursting > 0 ? 0.5 : 0.05, 0.05);
    EXPECT_NEAR(ratios / close, bursting > 0 ? 0.89 : 1, 0.04);
  }
}

TEST(Cells, ASpikeFallsBetweenFramesUnlessThatIsTurnedOff) {
  for (const bool between_frames : {false, true}) {
    const Simulation settings{1, 15000, 10, Wave::cells, 0, ProbeLayout::utah};
    const TissueSettings tissue{{.units = 1, .far_cells = 0, .between_frames = between_frames}, {}, 0};
    const std::vector<double> added = added_uv(settings, tissue);
    std::vector<double> shifts;
    for (const TrueSpike& spike : SyntheticRecording(settings, tissue).spikes(0, 150000)) {
      const double before = added[spike.frame - 1], after = added[spike.frame + 1];
      shifts.push_back((before - after) / (before + after - 2 * added[spike.frame]) / 2);
    }
    ASSERT_GT(shifts.size(), 8);
    // The length of the mean phase vector is 1 if all are alike, and near 0 if they are spread.
    double sine = 0, cosine = 0;
    for (const double shift : shifts) {
      sine += std::sin(2 * std::numbers::pi * shift);
      cosine += std::cos(2 * std::numbers::pi * shift);
    }
    EXPECT_EQ(std::hypot(sine, cosine) / static_cast<double>(shifts.size()) < 0.6, between_frames);
  }
}

TEST(Cells, ColouredNoiseHasItsLevelAndIsSharedInTimeAndSpace) {
  const std::vector<double> added =
      added_uv({16, 30000, 2, Wave::cells, 0, ProbeLayout::linear}, {{.units = 0, .far_cells = 0}, {}, 50});
  EXPECT_NEAR(lagged_product(added, 0), 2500, 100);
  // 15 of 16 pairs are neighbours, 25 µm apart.
  EXPECT_NEAR(lagged_product(added, 1) / 2500, std::exp(-0.5) * 15 / 16, 0.03);
  // With equal power in each octave, the correlation falls by the same for each doubling of the lag.
  EXPECT_NEAR((lagged_product(added, 16 * 4) - lagged_product(added, 16 * 32)) / 2500, 3.0 / 7, 0.05);
}

TEST(Cells, FarCellsAddNoiseButNoTruth) {
  const Simulation settings{.channels = 32, .duration_s = 1, .wave = Wave::cells};
  const TissueSettings tissue{{.units = 0}, {}, 0};
  EXPECT_TRUE(SyntheticRecording(settings, tissue).spikes(0, 30000).empty());
  EXPECT_THAT(std::sqrt(lagged_product(added_uv(settings, tissue), 0)),
              testing::AllOf(testing::Gt(2), testing::Lt(8)));
}

TEST(Cells, TheyMoveAsTheDriftSays) {
  const SyntheticRecording recording(
      {.channels = 384, .duration_s = 8, .wave = Wave::cells, .probe = ProbeLayout::neuropixels_ultra},
      {{.units = 12, .far_cells = 0}, {30, 8, 0.5, 20, 8}});
  EXPECT_NEAR(recording.drift().at(2, 0), 30, 1e-9);
  EXPECT_NEAR(recording.drift().at(6, 0), -30 + 20, 1e-9);
  EXPECT_NEAR(recording.drift().at(6, 282), (-30 + 20) / 2.0, 1e-9);
  int checked = 0;
  for (const auto& [unit, train] : trains_of(recording)) {
    std::vector<double> resting_um;
    for (const TrueSpike& spike : train) {
      const double y_um = recording.signal().table[spike.channel].position->y_um,
                   time_s = static_cast<double>(spike.frame) / 30000;
      if (y_um > 0 && y_um < 282)
        resting_um.push_back(y_um - recording.drift().at(time_s, y_um - recording.drift().at(time_s, y_um)));
    }
    if (resting_um.size() < 10) continue;
    ++checked;
    // The rows are 6 µm apart.
    EXPECT_LT(std::ranges::max(resting_um) - std::ranges::min(resting_um), 12) << unit;
  }
  EXPECT_GT(checked, 5);
}

TEST(Cells, ARateThatCannotShowThemIsRefused) {
  EXPECT_THAT([] { SyntheticRecording({.rate_hz = 2500, .wave = Wave::cells}); }, refuses("rate=2500"));
}

}  // namespace
}  // namespace dsp::test
