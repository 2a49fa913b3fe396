#include "core/stages/sort/outage_eraser.h"

#include "core/engine/stage.h"
#include "core/stages/base/matrix_op.h"

namespace dsp {
namespace {

class OutageEraser final : public MatrixOp {
 public:
  struct Settings {};

  OutageEraser(const OpContext& context, const Settings& /*settings*/)
      : MatrixOp(context, unchanged_montage(context.input.table)) {
    if (context.is_live) mixer().prepare();
  }

 private:
  [[nodiscard]] SparseMatrix matrix_during(const OutageList& list) override {
    SparseMatrix matrix = mixer().usual();
    for (const Outage& outage : list) matrix[outage.channel] = {};
    return matrix;
  }
};

}  // namespace

StageSpec outage_eraser() {
  static const StageInfo info =
      Stage<OutageEraser>{{.name = "eraser", .ports = {.reads_faults = true}}, {}}.info();
  return {&info, "eraser"};
}

}  // namespace dsp
