// The sorter's kernels, on a signal that is the sum of known spikes.
#include <gtest/gtest.h>

#include <random>

#include "core/device/transfers.h"
#include "core/sort/match/peak_finder.h"
#include "core/sort/match/residual.h"
#include "core/sort/model/decompose.h"
#include "tests/core/device/on_each_backend.h"

namespace dsp::sorting {
namespace {

constexpr std::uint32_t site_count = 21, unit_count = 19, window_frames = 2400;
constexpr double drift_um = 2;

/// A bell, its derivatives and their like, made orthonormal. Those that are scored lie in the scored frames.
TimeBasis bell_basis(Rate rate) {
  const BasisWindow window(rate);
  const Eigen::MatrixXd raw =
      Eigen::MatrixXd::NullaryExpr(window.length, basis_shapes, [&](auto frame, auto shape) {
        const double time = static_cast<double>(frame - window.peak) / (shape < scored_shapes ? 4 : 6.5);
        const bool is_scored =
            frame >= window.first_scored && frame < window.first_scored + window.scored_length;
        return shape >= scored_shapes || is_scored
                   ? -std::pow(time, shape % scored_shapes) * std::exp(-time * time / 2)
                   : 0;
      });
  const TimeBasis::Columns shapes = (raw * whitener_of(raw.transpose() * raw).transpose()).cast<float>();
  return {window, shapes, shapes};
}

struct Planted {
  double start;
  std::uint32_t unit;
  float scale;
};

class KnownSpikes : public OnEachBackend {
 protected:
  static Scene make_scene() {
    ChannelTable table(site_count);
    for (std::uint32_t site = 0; site < site_count; ++site) table[site].position = Position{0, 20.0 * site};
    const Sites sites(table, find_shanks(table));
    // Noise whose correlation halves from site to site.
    std::vector<SpatialNoise::Local> covariances;
    for (std::uint32_t site = 0; site < site_count; ++site) {
      const int size = static_cast<int>(std::min(site, SpatialNoise::order)) + 1;
      covariances.emplace_back(Eigen::MatrixXd::NullaryExpr(
          size, size, [](auto row, auto column) { return std::pow(0.5, std::abs(row - column)); }));
    }
    Scene scene{{30000, 1}, sites, bell_basis({30000, 1}), SpatialNoise(sites, covariances)};
    scene.set_motions({{{0}, {0}, {drift_um}}}, Arena(1));
    return scene;
  }

  KnownSpikes() {
    std::mt19937 random(1);
    std::normal_distribution<float> normal;
    for (std::uint32_t index = 0; index < unit_count; ++index) {
      Unit& unit = units_.emplace_back(Unit{.y_um = 20.0F * static_cast<float>(index + 1), .rate_hz = 5});
      Shape shape = Shape::NullaryExpr([&] { return 0.1F * normal(random); });
      shape[0] = 1;
      for (const float moved_um : {0.0F, knot_step_um}) {
        Waveform& knot = unit.knots.emplace_back(scene_.sites.around(0, unit.y_um, 100));
        for (std::uint32_t site = knot.range.first; site < knot.range.end; ++site)
          knot[site] = 40 * std::exp(-std::abs(scene_.sites.y_um[site] - unit.y_um - moved_um) / 20) * shape;
      }
    }
  }

  Block signal_of(const std::vector<Planted>& spikes) {
    Eigen::Matrix<float, Eigen::Dynamic, site_count, Eigen::RowMajor> samples(window_frames, site_count);
    samples.setZero();
    for (const Planted& spike : spikes) {
      const Waveform waveform = units_[spike.unit].at(drift_um);
      const TimeBasis::Columns shapes = delayed(scene_.basis.shapes, spike.start - std::floor(spike.start));
      for (std::uint32_t site = waveform.range.first; site < waveform.range.end; ++site)
        samples.col(site).segment(static_cast<int>(spike.start), shapes.rows()) +=
            spike.scale * shapes * waveform[site];
    }
    return {upload(stream(), std::vector<float>(samples.data(), samples.data() + samples.size())),
            site_count};
  }

  Matched match(const Block& signal) {
    std::vector<const Unit*> all;
    for (const Unit& unit : units_) all.push_back(&unit);
    Matcher matcher(stream(), scene_);
    matcher.set_units(all);
    matcher.start(signal, 0);
    return matcher.finish();
  }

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

  /// One of each unit, far apart, and at every phase and place in a row.
  static std::vector<Planted> lone_spikes() {
    std::vector<Planted> spikes;
    for (std::uint32_t unit = 0; unit < unit_count; ++unit)
      spikes.push_back({60 + 113.0625 * unit, unit, 0.7F + 0.03F * static_cast<float>(unit)});
    return spikes;
  }

  Scene scene_ = make_scene();
  std::vector<Unit> units_;
};
DSP_ON_EACH_BACKEND(KnownSpikes);

// The prior pulls a scale towards 1 by 44 / (44 + energy), which is under 3% of the way here.
TEST_P(KnownSpikes, LoneSpikesGetTheirUnitTimeAndScale) {
  expect_found(match(signal_of(lone_spikes())), lone_spikes(), 1.0 / kernels::spike_phases, 0.015);
}

TEST_P(KnownSpikes, SpikesThatOverlapInTimeAndOnTheirSitesAreAllFound) {
  const std::vector<Planted> spikes{{300, 2, 1},    {303.5, 4, 0.8F},   {700.25, 15, 1.2F},
                                    {706, 16, 1},   {711.75, 17, 0.9F}, {1200.5, 7, 1.1F},
                                    {1200.5, 9, 1}, {1188, 8, 0.7F}};
  expect_found(match(signal_of(spikes)), spikes, 0.25, 0.05);
}

TEST_P(KnownSpikes, ASpikeFarSmallerThanItsTemplateIsNone) {
  EXPECT_TRUE(match(signal_of({{500, 3, 0.3F}})).spikes.empty());
}

TEST_P(KnownSpikes, CuttingGivesTheWeightsAndSubtractingLeavesNothing) {
  Residual residual(stream(), scene_);
  const Block signal = residual.take_sites(signal_of(lone_spikes()));
  Matched matched = match(signal);
  std::vector<Cut> cuts;
  matched.spikes.clear();
  for (const Planted& spike : lone_spikes()) {
    matched.spikes.push_back({word(spike.start * kernels::spike_phases), spike.unit, spike.scale});
    cuts.push_back({matched.spikes.back().start, units_[spike.unit].at(drift_um).range});
  }
  const CutWaveforms waveforms = residual.cut(signal, cuts);
  const Shape* next = waveforms.shapes();
  for (const Planted& spike : lone_spikes()) {
    // The shift by a fraction of a frame errs by about a thousandth.
    for (const Shape& shape : units_[spike.unit].at(drift_um).shapes)
      EXPECT_LT((*next++ - spike.scale * shape).norm(), 0.1);
  }
  residual.subtract(signal, matched);
  for (const float sample : download(stream(), signal.samples)) ASSERT_NEAR(sample, 0, 1e-4);
}

TEST_P(KnownSpikes, EachLoneSpikeIsOnePeakOnItsSite) {
  PeakFinder finder(stream(), scene_);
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
