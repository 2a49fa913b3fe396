// Multiplies each frame by a matrix, and by another one for as long as channels have an outage. It takes the
// faults of its op, which gets none unless its stage reads faults.
#pragma once

#include <functional>
#include <optional>

#include "core/engine/op.h"
#include "core/primitives/matrix_multiply.h"
#include "core/stages/base/offsets.h"
#include "core/stages/base/outages.h"

namespace dsp {

class Mixer {
 public:
  /// Gives the matrix for the time of some outages.
  using MatrixDuring = std::function<SparseMatrix(const OutageList&)>;

  /// The context must outlive the mixer. Until `set` is called, blocks pass unchanged.
  Mixer(const OpContext& context, MatrixDuring during,
        MatrixMultiply::Precision precision = MatrixMultiply::Precision::float32);

  /// Loads the kernels now, for a matrix that is the identity at first or not yet known.
  void prepare();
  /// Sets the matrix for the times without an outage.
  void set(SparseMatrix usual);
  [[nodiscard]] const SparseMatrix& usual() const { return usual_; }
  /// With all the faults that have come.
  const Outages& outages();
  /// Whether the channel of this fault has an outage at its time.
  [[nodiscard]] bool leaves_out(const Fault& fault);

  /// Whether the next block would come out unchanged, so that it need not be `run`.
  [[nodiscard]] bool passes(const Block& block);
  /// Writes into `result`, and tells `output` of the steps that a change of matrix makes.
  void run(const Block& block, const Block& result, Output& output);
  void reset();

 private:
  [[nodiscard]] const SparseMatrix& present() const { return left_out_.empty() ? usual_ : substitute_; }
  /// The matrix for these outages. Under labels, its outputs keep the offsets that they had with `before`.
  [[nodiscard]] SparseMatrix substitute_for(const OutageList& list, const SparseMatrix& before) const;
  void leave_out(const OutageList& list, std::int64_t frame, Output& output);

  const OpContext& context_;
  MatrixDuring during_;
  MatrixMultiply::Precision precision_;
  SparseMatrix usual_;
  /// The matrix for `left_out_`.
  SparseMatrix substitute_;
  bool is_identity_ = true;
  std::optional<MatrixMultiply> multiply_;
  Outages outages_;
  Offsets offsets_;
  OutageList left_out_;
  std::optional<std::int64_t> end_frame_;
};

}  // namespace dsp
