// An op that measures each window of the grid in `windows.h`. It drops digital channels.
#pragma once

#include <optional>

#include "core/engine/op.h"
#include "core/engine/windows.h"
#include "core/primitives/matrix_multiply.h"

namespace dsp {

class WindowedOp : public Op {
 public:
  [[nodiscard]] std::size_t latency_frames() const final { return windows_.latency_frames(); }
  void process(const Block& block, Output& output) final;
  void drain(Ending /*ending*/, Output& /*output*/) final { reset(); }
  void reset() final { windows_.reset(); }

 protected:
  /// The declared output starts as the channels that are measured, at the grid's rate.
  WindowedOp(const OpContext& context, const WindowSettings& settings);

  [[nodiscard]] const WindowGrid& grid() const { return windows_.grid(); }
  /// Fills `result`, with a frame for each window. The first starts where `frames` does.
  virtual void measure(const Block& frames, const Block& result) = 0;
  /// Sees each block before it leaves.
  virtual void inspect(const Block& /*result*/) {}

 private:
  std::vector<std::size_t> measured_;
  /// Absent where all channels are measured.
  std::optional<MatrixMultiply> selector_;
  Pool selected_;
  Windows windows_;
};

}  // namespace dsp
