// What dsppca and dspica share: both learn components of the usable electrodes, and project onto them.
//
// The components come first in the output, followed by the analog and digital channels.
#pragma once

#include <optional>
#include <string>

#include "core/design/learn/components.h"
#include "core/primitives/covariance.h"
#include "core/primitives/matrix_multiply.h"
#include "core/stages/base/calibrated_op.h"
#include "core/stages/base/shared_options.h"

namespace dsp {

class Projection : public CalibratedOp {
 public:
  struct Settings : CalibrationSettings {
    /// 0 for what the wish leaves room for, or else all.
    int components = 0;
    /// Instead of learning: for each component a weight for each channel, and then a constant.
    ArraySource matrix_file;
  };

 protected:
  /// `label` starts the components' names.
  Projection(const OpContext& context, const Settings& settings, std::string_view label);

  /// Turns the principal axes into the rows to project with. A row has a weight for each usable electrode.
  virtual Rows rows_from(PrincipalAxes principal, const Block& frames) = 0;
  /// For the centred signal.
  [[nodiscard]] SparseMatrix matrix_of(const Rows& rows) const;
  [[nodiscard]] std::size_t components() const { return components_; }

 private:
  bool learn(const Block& frames) final;
  [[nodiscard]] Array learned() const final;
  void apply(const Block& block, Output& output) final;
  [[nodiscard]] SparseMatrix load(const ArraySource& source) const;
  void use(SparseMatrix matrix);

  std::vector<std::size_t> electrodes_;
  std::size_t components_ = 0;
  std::optional<Covariance> covariance_;
  /// The components' rows.
  SparseMatrix matrix_;
  MatrixMultiply multiply_;
};

template <class Settings>
OptionTable<Settings> projection_options() {
  return join(
      {
          number("components", &Settings::components, {0, limits::channels},
                 "Count of components; 0 for what the next caps leave room for, or else all"),
          array("matrix-file", &Settings::matrix_file,
                "A .npy or text matrix to use instead of learning: for each component, a weight for each "
                "channel and then a constant"),
      },
      calibration_options<Settings>("A .npy file in which to save the matrix, for matrix-file"));
}

}  // namespace dsp
