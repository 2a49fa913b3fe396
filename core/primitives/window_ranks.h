// Exact percentiles and median absolute deviations of each channel over windows of a block. Each channel of
// each window is transposed into a row, from which `RowMedian` selects.
#pragma once

#include "core/device/pool.h"
#include "core/primitives/row_median.h"
#include "core/signal/block.h"
#include "kernels/copy/transpose.k"

namespace dsp {

/// The median absolute deviation of a standard normal distribution.
inline constexpr double normal_deviation = 0.6744897501960817;

/// In each method, frame n of `result` describes the `window` frames from frame n * hop on.
class WindowRanks {
 public:
  WindowRanks(Stream& stream, std::size_t longest_window);

  /// numpy.percentile.
  void percentiles(const Block& block, std::size_t window, std::size_t hop, double percent,
                   const Block& result);
  /// median(|x - median(x)|).
  void deviations(const Block& block, std::size_t window, std::size_t hop, const Block& result);

 private:
  void pick(const Block& block, std::size_t window, std::size_t hop, kernels::Rank rank, bool is_deviation,
            const Block& result);

  Stream& stream_;
  KernelHandle<kernels::TransposeArgs> transpose_;
  RowMedian row_median_;
  Pool rows_;
};

}  // namespace dsp
