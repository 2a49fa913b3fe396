// FIR filtering by overlap-save FFT convolution. A segment of `size` frames gives `size - taps + 1`.
#pragma once

#include <memory>
#include <vector>

#include "core/engine/op.h"

namespace dsp {

class FftFir {
 public:
  /// The kind that suits the device.
  static std::unique_ptr<FftFir> make(const OpContext& context, std::size_t taps);
  virtual ~FftFir() = default;

  /// The frames of a result are best a multiple of this.
  [[nodiscard]] virtual std::size_t batch() const = 0;
  /// One filter for all channels, or one for each.
  virtual void set(const std::vector<std::vector<double>>& filters) = 0;
  /// `window` has the frames of `result`, and the `taps - 1` before them.
  virtual void run(const Block& window, const Block& result) = 0;
};

}  // namespace dsp
