// Each channel's noise as a standard deviation that spikes hardly affect: median(|x - median(x)|) / 0.6745.
#pragma once

#include <vector>

#include "core/ops/row_centres.h"
#include "core/signal/block.h"
#include "kernels/transpose.k"

namespace dsp {

class NoiseLevels {
 public:
  NoiseLevels(Stream& stream, std::size_t most_frames);

  /// Only the levels leave the device.
  [[nodiscard]] std::vector<double> measure(const Block& frames) const;

 private:
  Stream& stream_;
  Program<kernels::TransposeArgs> transpose_;
  RowCentres centres_;
};

}  // namespace dsp
