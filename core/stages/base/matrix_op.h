// An op that multiplies each frame by a fixed matrix, such as a montage or a choice of channels.
//
// If its stage reads faults, it changes to another matrix for as long as channels have an outage.
#pragma once

#include "core/design/spatial/montage.h"
#include "core/stages/base/mixer.h"

namespace dsp {

class MatrixOp : public Op {
 public:
  void process(const Block& block, Output& output) override;
  void reset() override { mixer_.reset(); }
  [[nodiscard]] std::vector<std::int32_t> outputs_showing(const Fault& fault) override;

 protected:
  MatrixOp(const OpContext& context, Montage montage,
           MatrixMultiply::Precision precision = MatrixMultiply::Precision::float32);

  Mixer& mixer() { return mixer_; }
  /// The matrix for the time of these outages. Unless overridden, each row is `without_columns`.
  [[nodiscard]] virtual SparseMatrix matrix_during(const OutageList& list);

 private:
  Mixer mixer_;
  /// For each input, the outputs that use it, and those that cannot do without it.
  std::vector<std::vector<std::int32_t>> users_, dependants_;
};

}  // namespace dsp
