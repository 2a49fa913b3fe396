// The base class of dsppca and dspica. Both learn components of the usable electrodes, and project onto them.
//
// The output has the components first, and then the analog and digital channels. An electrode counts as
// its mean while it has an outage.
#pragma once

#include <optional>
#include <string>

#include "core/design/learn/components.h"
#include "core/primitives/covariance.h"
#include "core/stages/base/calibrated_op.h"
#include "core/stages/base/mixer.h"
#include "core/stages/base/shared_options.h"

namespace dsp {

class Projection : public CalibratedOp {
 public:
  struct Settings : CalibrationSettings {
    int components = 0;
    ArraySource matrix_file;
  };

  [[nodiscard]] std::any model() const final { return Model{matrix_, means_}; }
  [[nodiscard]] std::vector<std::int32_t> outputs_showing(const Fault& fault) final;

 protected:
  /// `label` is the prefix of the components' names, such as "PC".
  Projection(const OpContext& context, const Settings& settings, std::string_view label);

  /// Computes the components from the principal axes. Each is a row with one weight for each usable
  /// electrode.
  virtual Rows rows_from(PrincipalAxes principal, const Block& frames) = 0;
  /// The matrix that subtracts the electrodes' means and then applies `rows`.
  [[nodiscard]] SparseMatrix matrix_of(const Rows& rows) const;
  [[nodiscard]] std::size_t components() const { return components_; }

 private:
  struct Model {
    SparseMatrix matrix;
    std::vector<double> means;
  };

  bool learn(const Block& frames) final;
  void adopt(const std::any& model) final;
  [[nodiscard]] Array learned() const final;
  void apply(const Block& block, Output& output) final;
  void forget_segment() final { mixer_.reset(); }
  [[nodiscard]] SparseMatrix matrix_during(const OutageList& list) const;
  [[nodiscard]] SparseMatrix load(const ArraySource& source) const;
  void use(SparseMatrix matrix);

  std::vector<std::size_t> electrodes_;
  std::size_t components_ = 0;
  std::optional<Covariance> covariance_;
  /// One row for each component, without the rows that pass the other channels through.
  SparseMatrix matrix_;
  /// Of each channel in the calibration. A matrix-file does not tell them, so they are then 0.
  std::vector<double> means_;
  Mixer mixer_;
};

template <class Settings>
OptionTable<Settings> projection_options() {
  return join(
      {
          number("components", &Settings::components, {0, limits::channels},
                 "Number of components to output. With 0, the next element's channel count decides, or all "
                 "are output if it accepts any count"),
          array("matrix-file", &Settings::matrix_file,
                "A .npy or text matrix to use instead of calibrating. It has a row for each component: one "
                "weight for each input channel, and then a constant to add"),
      },
      calibration_options<Settings>("A .npy file in which to save the matrix, for later use as matrix-file"));
}

}  // namespace dsp
