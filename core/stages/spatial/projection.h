// Learns components of the usable electrodes, and projects onto them: scikit-learn's PCA and FastICA.
//
// The components come first in the output, followed by the analog and digital channels.
#pragma once

#include <optional>
#include <string>

#include "core/design/learn/components.h"
#include "core/primitives/covariance.h"
#include "core/primitives/matrix_multiply.h"
#include "core/primitives/pointwise.h"
#include "core/stages/base/calibrated_op.h"

namespace dsp {

class Projection : public CalibratedOp {
 public:
  struct Settings : CalibrationSettings {
    /// 0 for what the wish leaves room for, or else all.
    int components = 0;
    /// Instead of learning: for each component a weight for each channel, and then a constant.
    std::string matrix_file;
    OutputConstraints constraints;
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
  [[nodiscard]] SparseMatrix load(const std::string& path) const;
  void use(SparseMatrix matrix);

  std::vector<std::size_t> electrodes_;
  std::size_t components_ = 0;
  std::optional<Covariance> covariance_;
  /// The components' rows.
  SparseMatrix matrix_;
  MatrixMultiply multiply_;
};

class Pca final : public Projection {
 public:
  Pca(const OpContext& context, const Settings& settings) : Projection(context, settings, "PC") {}

 private:
  Rows rows_from(PrincipalAxes principal, const Block& /*frames*/) override {
    return std::move(principal.axes);
  }
};

class Ica final : public Projection {
 public:
  struct Settings : Projection::Settings {
    int seed = 0;
    int iterations = 200;
    double tolerance = 1e-4;
  };

  Ica(const OpContext& context, const Settings& settings);

 private:
  Rows rows_from(PrincipalAxes principal, const Block& frames) override;

  Settings settings_;
  /// These make, for each frame, the sources' hyperbolic tangents and then the sources.
  MatrixMultiply unmixer_;
  Pointwise squasher_;
  Covariance products_;
};

}  // namespace dsp
