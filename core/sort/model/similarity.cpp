#include "core/sort/model/similarity.h"

#include <cmath>

namespace dsp::sorting {

LaggedShapes::LaggedShapes(const TimeBasis& basis)
    : first_lag_(1 - basis.window.first_scored - basis.window.scored_length) {
  const BasisWindow& window = basis.window;
  for (int lag = first_lag_; lag < window.length - window.first_scored; ++lag) {
    const int first = std::max(window.first_scored, -lag),
              end = std::min(window.first_scored + window.scored_length, window.length - lag);
    tables_.emplace_back(basis.shapes.middleRows(first + lag, end - first)
                             .transpose()
                             .lazyProduct(basis.filters.block(first, 0, end - first, scored_shapes)));
  }
}

Scorer::Scorer(const SpatialNoise& noise, Waveform waveform) : plain(std::move(waveform)) {
  // The precision spreads a waveform a little.
  constexpr std::uint32_t spread = 6;
  const SiteRange reach =
      noise.precision().columns(plain.range.first) | noise.precision().columns(plain.range.end - 1);
  weighted = noise.precision().times(
      plain,
      reach & SiteRange{plain.range.first - std::min(plain.range.first, spread), plain.range.end + spread});
  energy = scored_dot(plain, weighted);
}

Likeness likeness_of(const Scorer& first, const Scorer& second, const LaggedShapes& lagged, int max_lag) {
  LaggedShapes::Table pairs = LaggedShapes::Table::Zero();
  const SiteRange both = first.weighted.range & second.plain.range;
  if (both.empty() || first.energy <= 0 || second.energy <= 0) return {};
  for (std::uint32_t site = both.first; site < both.end; ++site)
    pairs.noalias() += first.weighted[site] * second.plain[site].head<scored_shapes>().transpose();
  const auto product = [&](int lag) { return pairs.cwiseProduct(lagged.at(lag)).sum(); };
  int best = 0;
  float top = product(0);
  for (int lag = -max_lag; lag <= max_lag; ++lag) {
    if (const float value = product(lag); value > top) std::tie(best, top) = std::pair(lag, value);
  }
  const float before = product(best - 1), after = product(best + 1), bend = 2 * top - before - after;
  const float offset = bend > 0 ? std::clamp(0.5F * (after - before) / bend, -0.5F, 0.5F) : 0;
  return {(top + 0.25F * (after - before) * offset) / std::sqrt(first.energy * second.energy),
          static_cast<float>(best) + offset};
}

std::pair<std::size_t, std::size_t> units_near(std::span<const Unit* const> units, std::size_t index) {
  constexpr float near_um = 60;
  const auto is_near = [&](std::size_t other) {
    return units[other]->shank == units[index]->shank &&
           std::abs(units[other]->y_um - units[index]->y_um) <= near_um;
  };
  std::size_t first = index, end = index + 1;
  while (first > 0 && is_near(first - 1)) --first;
  while (end < units.size() && is_near(end)) ++end;
  return {first, end};
}

Misfit::Misfit(const SpatialNoise& noise, WaveformView residual) {
  Eigen::VectorXf whitened(Eigen::Index{residual.range.size()} * scored_shapes);
  noise.whiten(residual, residual.range, whitened.data());
  energy_ = whitened.squaredNorm();
  for (std::uint32_t site = residual.range.first; site < residual.range.end; ++site)
    unmixed_ += residual[site].head<scored_shapes>().squaredNorm() / noise.variance(site);
  usual_ = static_cast<float>(whitened.size());
}

}  // namespace dsp::sorting
