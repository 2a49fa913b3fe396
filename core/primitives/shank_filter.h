// Applies a `SpatialHighpass` to each frame.
//
// For short shanks one matrix is fastest. Its cost is quadratic in their length, so long ones are transposed
// instead: the places along the shank then take the role of time in an ordinary IIR filter.
#pragma once

#include "core/design/spatial/ibl_cleaning.h"
#include "core/engine/op.h"
#include "core/primitives/matrix_multiply.h"
#include "core/primitives/sos_filter.h"
#include "kernels/copy/transpose.k"

namespace dsp {

class ShankFilter {
 public:
  ShankFilter(const OpContext& context, const SpatialHighpass& filter);

  /// `result` has the shape of `block`, and is another buffer.
  void run(const Block& block, const Block& result);

 private:
  /// The filters and buffers for a fixed number of frames.
  struct Batch {
    SosFilter upwards, downwards;
    /// The frames as lines, their transpose, and that after the upward pass.
    Block lines, places, halfway;
  };

  void run(Batch& batch, const Block& block, const Block& result);
  void transpose(const Block& from, const Block& to) const;

  Stream& stream_;
  /// The whole filter for short shanks. For long ones it makes the lines, and the rest is in use.
  MatrixMultiply first_;
  MatrixMultiply last_;
  KernelHandle<kernels::TransposeArgs> transpose_;
  std::vector<SpatialHighpass::Shank> shanks_;
  /// From the most frames to the fewest, so that a short block does not cost as much as a long one.
  std::vector<Batch> batches_;
};

}  // namespace dsp
