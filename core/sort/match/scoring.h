// Gives each unit's score at each frame: the dot product of its template with the signal, weighted by the
// inverse of the noise's covariance.
#pragma once

#include "core/primitives/matrix_multiply.h"
#include "core/sort/match/placement.h"
#include "kernels/sort/filter_bank.k"

namespace dsp::sorting {

/// The noise's precision as a matrix, for a signal of `channels` that has each site in one of the `columns`.
MatrixMultiply precision_matrix(Stream& stream, const SpatialNoise& noise,
                                std::span<const std::uint32_t> columns, std::size_t channels);

class Scoring {
 public:
  /// Loads the kernels; `set_scene` must follow.
  explicit Scoring(Stream& stream);

  /// Takes the number of sites, and the basis.
  void set_scene(const Scene& scene);
  /// The scores of `frames` consecutive starts, a multiple of `bank_run`, with the shape [frames][pitch].
  /// `window` begins at the first scored frame of the first, and has `scored_length` frames more.
  [[nodiscard]] Buffer<float> score(const Block& window, const MatrixMultiply& precision,
                                    const ScoreWeights& units, std::size_t frames);

 private:
  Stream& stream_;
  std::size_t sites_ = 0;
  KernelHandle<kernels::FilterBankArgs> filter_bank_;
  KernelHandle<kernels::MixArgs> mix_;
  Buffer<float> taps_;
  Pool weighted_, filtered_, scores_;
};

}  // namespace dsp::sorting
