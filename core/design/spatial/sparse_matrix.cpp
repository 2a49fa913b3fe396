#include "core/design/spatial/sparse_matrix.h"

#include <algorithm>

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

SparseMatrix selection_matrix(std::span<const std::size_t> channels) {
  SparseMatrix matrix;
  for (const std::size_t channel : channels) matrix.emplace_back().add(channel, 1);
  return matrix;
}

}  // namespace dsp
