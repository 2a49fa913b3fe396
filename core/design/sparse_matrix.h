// A matrix that mixes channels: a row for each output, with the inputs that it draws on.
#pragma once

#include <cstdint>
#include <vector>

namespace dsp {

struct SparseRow {
  std::vector<std::uint32_t> columns;  ///< Ascending.
  std::vector<double> weights;
};

using SparseMatrix = std::vector<SparseRow>;

}  // namespace dsp
