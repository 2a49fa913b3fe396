// IBL's k-filter: a high-pass along each shank, between dividing by each channel's running size and
// multiplying by it again. So a loud channel does not spread to the others.
#pragma once

#include <optional>

#include "core/primitives/convolver.h"
#include "core/primitives/matrix_multiply.h"
#include "core/primitives/pointwise.h"
#include "core/stages/base/sliding_op.h"

namespace dsp {

class Destripe final : public SlidingOp {
 public:
  struct Settings {
    /// A fraction of half a cycle a channel.
    double corner = 0.01;
    int order = 3;
    int padding = 60;
    /// Of the Hann window that smooths a channel's size; 0 for no automatic gain.
    double window_s = 0.1;
    /// The least size that is divided by.
    double epsilon = 0.01;
  };

  Destripe(const OpContext& context, const Settings& settings);

 private:
  void slide(const Block& window, const Block& result) override;

  MatrixMultiply highpass_;
  std::optional<Convolver> smoother_;
  Pointwise size_, divide_, multiply_;
  Pool between_;
};

}  // namespace dsp
