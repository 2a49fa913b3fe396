#include "core/sort/match/known_spikes.h"

#include <random>

#include "core/device/transfers.h"
#include "core/sort/model/decompose.h"

namespace dsp::sorting {
namespace {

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

Scene known_scene() {
  constexpr std::uint32_t site_count = KnownSpikes::site_count;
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
  scene.set_motions({{{0}, {0}, {KnownSpikes::drift_um}}}, Arena(1));
  return scene;
}

}  // namespace

KnownSpikes::KnownSpikes() : scene(known_scene()) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  for (std::uint32_t index = 0; index < unit_count; ++index) {
    Unit& unit = units.emplace_back(Unit{.y_um = 20.0F * static_cast<float>(index + 1), .rate_hz = 5});
    Shape shape = Shape::NullaryExpr([&] { return 0.1F * normal(random); });
    shape[0] = 1;
    for (const float moved_um : {0.0F, knot_step_um}) {
      Waveform& knot = unit.knots.emplace_back(scene.sites.around(0, unit.y_um, 100));
      for (std::uint32_t site = knot.range.first; site < knot.range.end; ++site)
        knot[site] = 40 * std::exp(-std::abs(scene.sites.y_um[site] - unit.y_um - moved_um) / 20) * shape;
    }
  }
}

Block KnownSpikes::signal_of(Stream& stream, const std::vector<Planted>& spikes) const {
  Eigen::Matrix<float, Eigen::Dynamic, site_count, Eigen::RowMajor> samples(window_frames, site_count);
  samples.setZero();
  for (const Planted& spike : spikes) {
    const Waveform waveform = units[spike.unit].at(drift_um);
    const TimeBasis::Columns shapes = delayed(scene.basis.shapes, spike.start - std::floor(spike.start));
    for (std::uint32_t site = waveform.range.first; site < waveform.range.end; ++site)
      samples.col(site).segment(static_cast<int>(spike.start), shapes.rows()) +=
          spike.scale * shapes * waveform[site];
  }
  return {upload(stream, std::vector<float>(samples.data(), samples.data() + samples.size())), site_count};
}

Matched KnownSpikes::match(Stream& stream, const Block& signal) const {
  std::vector<const Unit*> all;
  for (const Unit& unit : units) all.push_back(&unit);
  Matcher matcher(stream, scene);
  matcher.set_units(all);
  matcher.start(signal, 0);
  return matcher.finish();
}

std::vector<Planted> KnownSpikes::lone_spikes() {
  std::vector<Planted> spikes;
  for (std::uint32_t unit = 0; unit < unit_count; ++unit)
    spikes.push_back({60 + 113.0625 * unit, unit, 0.7F + 0.03F * static_cast<float>(unit)});
  return spikes;
}

std::vector<Planted> KnownSpikes::overlapping_spikes() {
  return {{300, 2, 1},        {303.5, 4, 0.8F},  {700.25, 15, 1.2F}, {706, 16, 1},
          {711.75, 17, 0.9F}, {1200.5, 7, 1.1F}, {1200.5, 9, 1},     {1188, 8, 0.7F}};
}

}  // namespace dsp::sorting
