#include "core/design/learn/template_bank.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "core/base/error.h"
#include "core/base/limits.h"

namespace dsp {
namespace {

constexpr double faintest_channel = 0.02;
/// Two units overlap only if their cross-correlation reaches this fraction of the smaller template's energy.
/// Below it, a spike of one changes the other's gain by less than this.
constexpr double faintest_overlap = 0.03;

UnitTemplate factor_template(std::span<const double> values, std::size_t channels, std::size_t rank) {
  const std::size_t frames = values.size() / channels;
  const std::size_t largest =
      std::ranges::max_element(values, {}, [](double value) { return std::abs(value); }) - values.begin();
  UnitTemplate unit{
      .peak_frame = largest / channels, .peak_channel = largest % channels, .peak = values[largest]};
  if (unit.peak == 0) return unit;
  Rows columns;
  std::vector<std::size_t> kept;
  for (std::size_t channel = 0; channel < channels; ++channel) {
    std::vector<double> column;
    for (std::size_t index = channel; index < values.size(); index += channels)
      column.push_back(values[index]);
    if (std::ranges::none_of(
            column, [&](double value) { return std::abs(value) >= faintest_channel * std::abs(unit.peak); }))
      continue;
    kept.push_back(channel);
    columns.push_back(std::move(column));
  }
  const auto gram = [&](std::uint32_t i, std::uint32_t j) {
    return std::accumulate(
        columns.begin(), columns.end(), 0.0,
        [&](double sum, const std::vector<double>& column) { return sum + column[i] * column[j]; });
  };
  unit.temporal = principal_axes(frames, gram, rank).axes;
  for (const std::vector<double>& axis : unit.temporal) {
    SparseRow& row = unit.spatial.emplace_back();
    for (std::size_t place = 0; place < kept.size(); ++place) {
      const double weight = std::inner_product(axis.begin(), axis.end(), columns[place].begin(), 0.0);
      row.add(kept[place], weight);
      unit.channel_energies.add(kept[place], weight * weight);
      unit.energy += weight * weight;
    }
  }
  return unit;
}

double sparse_product(const SparseRow& first, const SparseRow& second) {
  double sum = 0;
  for (std::size_t i = 0, j = 0; i < first.columns.size() && j < second.columns.size();) {
    const std::uint32_t p = first.columns[i], q = second.columns[j];
    if (p == q) sum += first.weights[i] * second.weights[j];
    i += p <= q ? 1 : 0;
    j += q <= p ? 1 : 0;
  }
  return sum;
}

/// The cross-correlation of two templates: element `lag + frames - 1` is the sum over t and over channels of
/// first[t] * second[t + lag].
std::vector<float> lagged_products(const UnitTemplate& first, const UnitTemplate& second) {
  const std::size_t frames = first.temporal[0].size();
  std::vector<float> products(2 * frames - 1), seen(frames);
  for (std::size_t rank = 0; rank < first.spatial.size(); ++rank) {
    std::ranges::fill(seen, 0);
    for (std::size_t other = 0; other < second.spatial.size(); ++other) {
      const double shared = sparse_product(first.spatial[rank], second.spatial[other]);
      for (std::size_t t = 0; t < frames; ++t)
        seen[t] += static_cast<float>(shared * second.temporal[other][t]);
    }
    for (std::size_t t = 0; t < frames; ++t) {
      const auto weight = static_cast<float>(first.temporal[rank][t]);
      for (std::size_t s = 0; s < frames; ++s) products[frames - 1 - t + s] += weight * seen[s];
    }
  }
  return products;
}

}  // namespace

std::vector<UnitTemplate> factor_templates(std::span<const double> values, std::size_t frames,
                                           std::size_t channels, std::size_t rank, const Arena& arena) {
  std::vector<UnitTemplate> units(values.size() / (frames * channels));
  arena.for_each(units.size(), [&](std::size_t id) {
    units[id] = factor_template(values.subspan(id * frames * channels, frames * channels), channels, rank);
    units[id].id = id;
  });
  std::erase_if(units, [](const UnitTemplate& unit) { return !(unit.energy > 0); });
  std::ranges::stable_sort(units, {}, &UnitTemplate::peak_channel);
  return units;
}

Overlaps find_overlaps(const std::vector<UnitTemplate>& units, const Arena& arena) {
  // Each pair is computed once, so that the relation is symmetric.
  std::vector<std::vector<std::pair<std::uint32_t, std::vector<float>>>> later(units.size()),
      lists(units.size());
  std::atomic<std::size_t> bytes = 0;
  arena.for_each(units.size(), [&](std::uint32_t first) {
    for (std::uint32_t second = first; second < units.size(); ++second) {
      if (sparse_product(units[first].channel_energies, units[second].channel_energies) == 0) continue;
      std::vector<float> products = lagged_products(units[first], units[second]);
      const double min_product = faintest_overlap * std::min(units[first].energy, units[second].energy);
      if (std::ranges::none_of(products, [&](float product) { return std::abs(product) >= min_product; }))
        continue;
      bytes += 4 * sizeof(float) * products.size();
      if (bytes > limits::held_bytes)
        fail(ErrorCode::settings,
             "the overlaps of {} templates pass the limit of {} GiB; match fewer at once", units.size(),
             limits::held_bytes >> 30);
      later[first].emplace_back(second, std::move(products));
    }
  });
  for (std::uint32_t first = 0; first < units.size(); ++first) {
    for (auto& [second, products] : later[first]) {
      if (second != first) lists[second].emplace_back(first, std::vector(products.rbegin(), products.rend()));
      lists[first].emplace_back(second, std::move(products));
    }
  }
  Overlaps overlaps;
  for (const auto& list : lists) {
    for (const auto& [other, products] : list) {
      overlaps.others.push_back(other);
      overlaps.products.insert(overlaps.products.end(), products.begin(), products.end());
    }
    overlaps.starts.push_back(static_cast<std::uint32_t>(overlaps.others.size()));
  }
  return overlaps;
}

}  // namespace dsp
