#include "core/design/spatial/sparse_matrix.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace dsp {

void SparseRow::add(std::size_t column, double weight) {
  if (weight == 0) return;
  const auto place = std::ranges::lower_bound(columns, column) - columns.begin();
  if (place == std::ssize(columns) || columns[place] != column) {
    columns.insert(columns.begin() + place, column);
    weights.insert(weights.begin() + place, 0);
  }
  weights[place] += weight;
}

std::vector<std::uint32_t> essential_columns(const SparseRow& row) {
  std::array<double, 2> sums{};
  double largest = 0;
  for (const double weight : row.weights) {
    sums.at(weight > 0 ? 1 : 0) += std::abs(weight);
    largest = std::max(largest, std::abs(weight));
  }
  std::vector<std::uint32_t> columns;
  for (std::size_t term = 0; const double weight : row.weights) {
    if (2 * std::abs(weight) > sums.at(weight > 0 ? 1 : 0) && 4 * std::abs(weight) >= largest)
      columns.push_back(row.columns[term]);
    ++term;
  }
  return columns;
}

SparseRow without_columns(const SparseRow& row, const ColumnTest& is_left_out) {
  if (std::ranges::none_of(row.columns, is_left_out)) return row;
  const std::vector<std::uint32_t> essential = essential_columns(row);
  SparseRow rest{.constant = row.constant};
  std::array<double, 2> all{}, kept{};
  for (std::size_t term = 0; const double weight : row.weights) {
    const std::uint32_t column = row.columns[term++];
    all.at(weight > 0 ? 1 : 0) += weight;
    if (is_left_out(column) && !std::ranges::binary_search(essential, column)) continue;
    kept.at(weight > 0 ? 1 : 0) += weight;
    rest.add(column, weight);
  }
  for (double& weight : rest.weights) weight *= all.at(weight > 0 ? 1 : 0) / kept.at(weight > 0 ? 1 : 0);
  return rest;
}

SparseMatrix selection_matrix(std::span<const std::size_t> channels) {
  SparseMatrix matrix;
  for (const std::size_t channel : channels) matrix.emplace_back().add(channel, 1);
  return matrix;
}

}  // namespace dsp
