// An op that multiplies each frame by a fixed matrix, such as a montage or a choice of channels.
#pragma once

#include <optional>

#include "core/design/spatial/montage.h"
#include "core/engine/op.h"
#include "core/primitives/matrix_multiply.h"

namespace dsp {

class MatrixOp : public Op {
 public:
  void process(const Block& block, Output& output) final;
  [[nodiscard]] std::vector<std::int32_t> outputs_using(std::size_t channel) const final {
    return users_[channel];
  }

 protected:
  MatrixOp(const OpContext& context, const Montage& montage,
           MatrixMultiply::Precision precision = MatrixMultiply::Precision::float32);

 private:
  /// Empty if the matrix is the identity.
  std::optional<MatrixMultiply> multiply_;
  std::vector<std::vector<std::int32_t>> users_;
};

}  // namespace dsp
