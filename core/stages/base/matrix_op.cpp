#include "core/stages/base/matrix_op.h"

namespace dsp {

MatrixOp::MatrixOp(const OpContext& context, Montage montage, MatrixMultiply::Precision precision)
    : Op(context),
      mixer_(
          this->context(), [this](const OutageList& list) { return matrix_during(list); }, precision),
      users_(users_of(input().channels(), montage.matrix, &SparseRow::columns)),
      dependants_(users_of(input().channels(), montage.matrix, essential_columns)) {
  declared_output().table = std::move(montage.table);
  mixer_.set(std::move(montage.matrix));
}

std::vector<std::int32_t> MatrixOp::outputs_showing(const Fault& fault) {
  return (mixer_.leaves_out(fault) ? dependants_ : users_)[fault.channel];
}

SparseMatrix MatrixOp::matrix_during(const OutageList& list) {
  const ColumnTest is_left_out = [&](std::size_t column) { return is_out(list, column); };
  SparseMatrix matrix;
  for (const SparseRow& row : mixer_.usual()) matrix.push_back(without_columns(row, is_left_out));
  return matrix;
}

void MatrixOp::process(const Block& block, Output& output) {
  if (mixer_.passes(block)) return output.put(block);
  Block result = new_block(block.first_frame, block.frames());
  mixer_.run(block, result, output);
  output.put(std::move(result));
}

}  // namespace dsp
