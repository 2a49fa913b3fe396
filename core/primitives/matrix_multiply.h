// Multiplies each frame by a matrix. It chooses among kernels for a few terms in each row (mix_terms.k), and
// for sparse and dense panels (mix_channels.k).
#pragma once

#include "core/design/spatial/sparse_matrix.h"
#include "core/device/launch.h"
#include "core/signal/block.h"
#include "kernels/spatial/mix_channels.k"
#include "kernels/spatial/mix_terms.k"

namespace dsp {

class MatrixMultiply {
 public:
  enum class Precision {
    float32,
    /// A dense matrix may run on tensor cores, which keep 11 bits of each factor.
    tf32,
  };

  /// Loads the kernels; `set` must follow before `run`.
  explicit MatrixMultiply(Stream& stream, Precision precision = Precision::float32);

  /// A row that is a single 1 passes its channel exactly, except in TF32.
  void set(const SparseMatrix& matrix, std::size_t inputs);
  /// `result` has the frames of `block`, and a channel for each row.
  void run(const Block& block, const Block& result) const;

 private:
  /// Except for `terms`, each value is the number of panels that are computed together.
  enum class Form : std::uint32_t { terms, panels, pairs, dense = kernels::mix_dense_panels };

  void set_terms(const SparseMatrix& matrix, std::size_t inputs, std::size_t terms);
  /// `lists` has the inputs of each panel.
  void set_panels(const SparseMatrix& matrix, std::size_t inputs,
                  const std::vector<std::vector<std::uint32_t>>& lists);

  Stream& stream_;
  KernelHandle<kernels::MixTermsArgs> by_terms_;
  KernelHandle<kernels::MixArgs> by_panels_, dense_;
  Form form_ = Form::terms;
  /// The frames that `by_terms_` takes as one row.
  std::size_t frames_in_row_ = 1;
  Buffer<std::uint32_t> starts_, sources_, overlaps_;
  Buffer<float> weights_, constants_;
};

}  // namespace dsp
