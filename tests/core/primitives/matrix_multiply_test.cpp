#include "core/primitives/matrix_multiply.h"

#include "tests/core/engine/op_fixture.h"

namespace dsp {
namespace {

using FewTerms = OpTest;
DSP_ON_EACH_BACKEND(FewTerms);

TEST_P(FewTerms, NearAndFarInputsEqualThePlainLoop) {
  for (const std::size_t inputs : {2, 3, 17, 101}) {
    const Samples input = noise(45, inputs);
    for (const std::size_t stride : {1, 2, 23}) {
      SparseMatrix matrix(inputs - 1);
      for (std::size_t row = 0; row < matrix.size(); ++row) matrix[row].add(row * stride % inputs, 1);
      matrix.back().add(inputs - 1, -0.5);
      Samples right{input.frames, matrix.size()};
      for (std::size_t frame = 0; frame < right.frames; ++frame) {
        for (std::size_t row = 0; row < matrix.size(); ++row)
          right(frame, row) = matrix[row].output_for(&input.values[frame * inputs]);
      }
      MatrixMultiply multiply(stream());
      multiply.set(matrix, inputs);
      on_each_target([&] {
        const Block result = new_block(right);
        multiply.run(block_of(input), result);
        EXPECT_LT(distance(samples_of(result), right), 1e-6) << inputs << " inputs, stride " << stride;
      });
    }
  }
}

}  // namespace
}  // namespace dsp
