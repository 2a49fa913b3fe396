#include "core/stages/base/matrix_op.h"

#include <algorithm>

namespace dsp {
namespace {

bool is_identity(const SparseMatrix& matrix, std::size_t inputs) {
  std::uint32_t index = 0;
  return matrix.size() == inputs && std::ranges::all_of(matrix, [&](const SparseRow& row) {
           return row.columns == std::vector{index++} && row.weights[0] == 1;
         });
}

}  // namespace

MatrixOp::MatrixOp(const OpContext& context, const Montage& montage, MatrixMultiply::Precision precision)
    : Op(context), users_(input().channels()) {
  for (std::int32_t row = 0; row < std::ssize(montage.matrix); ++row) {
    for (const std::uint32_t column : montage.matrix[row].columns) users_[column].push_back(row);
  }
  declared_output().table = montage.table;
  if (!is_identity(montage.matrix, input().channels()))
    multiply_.emplace(stream(), precision).set(montage.matrix, input().channels());
}

void MatrixOp::process(const Block& block, Output& output) {
  if (!multiply_) return output.put(block);
  Block result = new_block(block.first_frame, block.frames());
  multiply_->run(block, result);
  output.put(std::move(result));
}

}  // namespace dsp
