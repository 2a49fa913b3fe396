// A matrix that mixes channels: a row for each output, with the inputs that it draws on.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace dsp {

struct SparseRow {
  std::vector<std::uint32_t> columns;  ///< Ascending.
  std::vector<double> weights;
  /// Is added to the sum.
  double constant = 0;

  /// Keeps the columns in order, and leaves a weight of 0 out.
  void add(std::size_t column, double weight);
};

using SparseMatrix = std::vector<SparseRow>;

/// Gives those channels as they are.
SparseMatrix selection_matrix(std::span<const std::size_t> channels);

}  // namespace dsp
