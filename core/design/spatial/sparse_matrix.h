// A sparse matrix that mixes channels: one row for each output, with the inputs that it uses and their
// weights.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace dsp {

struct SparseRow {
  std::vector<std::uint32_t> columns;  ///< Ascending.
  std::vector<double> weights;
  /// Added to the weighted sum.
  double constant = 0;

  /// Keeps the columns in order, and leaves a weight of 0 out.
  void add(std::size_t column, double weight);
};

using SparseMatrix = std::vector<SparseRow>;

/// The matrix whose outputs are the given channels, unchanged.
SparseMatrix selection_matrix(std::span<const std::size_t> channels);

}  // namespace dsp
