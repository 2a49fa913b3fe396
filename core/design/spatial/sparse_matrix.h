// A sparse matrix that mixes channels: one row for each output, with the inputs that it uses and their
// weights.
#pragma once

#include <cstdint>
#include <functional>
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
  [[nodiscard]] double output_for(const auto& frame) const {
    double sum = constant;
    for (std::size_t term = 0; term < columns.size(); ++term) sum += weights[term] * frame[columns[term]];
    return sum;
  }
  bool operator==(const SparseRow&) const = default;
};

using SparseMatrix = std::vector<SparseRow>;

using ColumnTest = std::function<bool(std::size_t)>;

/// The inputs that a row cannot do without, such as both of a bipolar pair. Each has more weight than the
/// row's others of its sign together, and at least a quarter of the largest.
std::vector<std::uint32_t> essential_columns(const SparseRow& row);

/// The row without those inputs that are left out and not essential. The remaining inputs of the same sign
/// share their weight in proportion, so that a mean stays a mean, and a reference still cancels what is
/// common.
SparseRow without_columns(const SparseRow& row, const ColumnTest& is_left_out);

/// For each of that many inputs, the indices of the lists that name it. `inputs_of` gives a list's inputs.
template <class Lists, class InputsOf = std::identity>
std::vector<std::vector<std::int32_t>> users_of(std::size_t inputs, const Lists& lists,
                                                InputsOf inputs_of = {}) {
  std::vector<std::vector<std::int32_t>> users(inputs);
  for (std::int32_t index = 0; index < std::ssize(lists); ++index) {
    for (const std::size_t input : std::invoke(inputs_of, lists[index])) users[input].push_back(index);
  }
  return users;
}

/// The matrix whose outputs are the given channels, unchanged.
SparseMatrix selection_matrix(std::span<const std::size_t> channels);

}  // namespace dsp
