// The sorter's kernels, on a signal that is the sum of known spikes.
#include <gtest/gtest.h>

#include "core/device/transfers.h"
#include "core/sort/match/known_spikes.h"
#include "core/sort/match/peak_finder.h"
#include "core/sort/match/residual.h"
#include "tests/core/device/on_each_backend.h"

namespace dsp::sorting {
namespace {

class SorterKernels : public OnEachBackend, protected KnownSpikes {
 protected:
  Block signal_of(const std::vector<Planted>& spikes) { return KnownSpikes::signal_of(stream(), spikes); }
  Matched match(const Block& signal) { return KnownSpikes::match(stream(), signal); }

  static void expect_found(const Matched& matched, const std::vector<Planted>& spikes, double frames,
                           double scale) {
    ASSERT_EQ(matched.spikes.size(), spikes.size());
    for (const Planted& spike : spikes) {
      const auto found = std::ranges::find(matched.spikes, spike.unit, &Spike::unit);
      ASSERT_NE(found, matched.spikes.end()) << spike.unit;
      EXPECT_NEAR(found->start / static_cast<double>(kernels::spike_phases), spike.start, frames)
          << spike.unit;
      EXPECT_NEAR(found->scale, spike.scale, scale) << spike.unit;
    }
  }
};
DSP_ON_EACH_BACKEND(SorterKernels);

// The prior pulls a scale towards 1 by 44 / (44 + energy), which is under 3% of the way here.
TEST_P(SorterKernels, LoneSpikesGetTheirUnitTimeAndScale) {
  expect_found(match(signal_of(lone_spikes())), lone_spikes(), 1.0 / kernels::spike_phases, 0.015);
}

TEST_P(SorterKernels, SpikesThatOverlapInTimeAndOnTheirSitesAreAllFound) {
  expect_found(match(signal_of(overlapping_spikes())), overlapping_spikes(), 0.25, 0.05);
}

TEST_P(SorterKernels, ASpikeFarSmallerThanItsTemplateIsNone) {
  EXPECT_TRUE(match(signal_of({{500, 3, 0.3F}})).spikes.empty());
}

TEST_P(SorterKernels, CuttingGivesTheWeightsAndSubtractingLeavesNothing) {
  Residual residual(stream(), scene);
  const Block signal = residual.take_sites(signal_of(lone_spikes()));
  Matched matched = match(signal);
  std::vector<Cut> cuts;
  matched.spikes.clear();
  for (const Planted& spike : lone_spikes()) {
    matched.spikes.push_back({word(spike.start * kernels::spike_phases), spike.unit, spike.scale});
    cuts.push_back({matched.spikes.back().start, units[spike.unit].at(drift_um).range});
  }
  const CutWaveforms waveforms = residual.cut(signal, cuts);
  const Shape* next = waveforms.shapes();
  for (const Planted& spike : lone_spikes()) {
    // The shift by a fraction of a frame errs by about a thousandth.
    for (const Shape& shape : units[spike.unit].at(drift_um).shapes)
      EXPECT_LT((*next++ - spike.scale * shape).norm(), 0.1);
  }
  residual.subtract(signal, matched);
  for (const float sample : download(stream(), signal.samples)) ASSERT_NEAR(sample, 0, 1e-4);
}

TEST_P(SorterKernels, EachLoneSpikeIsOnePeakOnItsSite) {
  PeakFinder finder(stream(), scene);
  finder.start(signal_of(lone_spikes()));
  const std::vector<Peak> peaks = finder.finish();
  ASSERT_EQ(peaks.size(), unit_count);
  for (const Planted& spike : lone_spikes()) {
    EXPECT_EQ(peaks[spike.unit].site, spike.unit + 1);
    // The other shapes move the peak a little.
    EXPECT_NEAR(peaks[spike.unit].start / static_cast<double>(kernels::spike_phases), spike.start, 1.5);
  }
}

}  // namespace
}  // namespace dsp::sorting
