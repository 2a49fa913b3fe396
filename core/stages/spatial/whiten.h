// Decorrelates the usable electrodes and brings each to a variance near 1: ZCA, local as in Kilosort.
#pragma once

#include <optional>
#include <string>

#include "core/primitives/covariance.h"
#include "core/primitives/matrix_multiply.h"
#include "core/stages/base/calibrated_op.h"

namespace dsp {

class Whiten final : public CalibratedOp {
 public:
  struct Settings : CalibrationSettings {
    /// At most one of these two is above 0. With neither, all channels are whitened together.
    int neighbours = 0;
    double radius_um = 0;
    /// This times a neighbourhood's mean eigenvalue is added to each of them.
    double epsilon = 1e-6;
    /// Outputs by inputs, instead of learning.
    std::string matrix_file;
  };

  Whiten(const OpContext& context, const Settings& settings);

 private:
  bool learn(const Block& frames) override;
  [[nodiscard]] Array learned() const override;
  void apply(const Block& block, Output& output) override;
  void use(SparseMatrix matrix);

  double epsilon_;
  Neighbourhoods neighbourhoods_;
  std::optional<Covariance> covariance_;
  /// Empty until learned, and if there was too little to learn from: blocks then pass as they are.
  SparseMatrix matrix_;
  MatrixMultiply multiply_;
};

}  // namespace dsp
