// Multiplies each frame by a matrix.
#pragma once

#include "core/design/sparse_matrix.h"
#include "core/device/launch.h"
#include "core/signal/block.h"
#include "kernels/mix_channels.k"

namespace dsp {

class Mixer {
 public:
  /// Loads the kernel; `set` must follow before `run`.
  explicit Mixer(Stream& stream) : stream_(stream), mix_(stream.device(), kernels::mix_channels) {}

  /// A row that is a single 1 passes its channel exactly.
  void set(const SparseMatrix& matrix);
  /// `result` has the frames of `block`, and a channel for each row.
  void run(const Block& block, const Block& result) const;

 private:
  Stream& stream_;
  Program<kernels::MixArgs> mix_;
  Buffer<std::uint32_t> starts_, sources_;
  Buffer<float> weights_;
};

}  // namespace dsp
