// The base class of measures: ops that compute one output frame from each window of their input. `windows.h`
// defines the windows. Digital channels are dropped.
#pragma once

#include <optional>

#include "core/engine/op.h"
#include "core/engine/windows.h"
#include "core/primitives/matrix_multiply.h"

namespace dsp {

class WindowedOp : public Op {
 public:
  [[nodiscard]] std::size_t latency_frames() const final { return windows_.latency_frames(); }
  [[nodiscard]] Response response() const final { return Response::of_measure(grid().window); }
  void process(const Block& block, Output& output) final;
  void drain(Ending /*ending*/, Output& /*output*/) final { reset(); }
  void reset() final { windows_.reset(); }

 protected:
  /// Declares an output of the input's channels without the digital ones, at one frame per hop. A subclass
  /// may change its table.
  WindowedOp(const OpContext& context, const WindowSettings& settings);

  [[nodiscard]] const WindowGrid& grid() const { return windows_.grid(); }
  /// Fills `result` with one frame for each window. The first window starts at the start of `frames`.
  virtual void measure(const Block& frames, const Block& result) = 0;
  /// Called with each result before it is output.
  virtual void inspect(const Block& /*result*/) {}

 private:
  std::vector<std::size_t> measured_;
  /// Removes the digital channels. Empty if there are none.
  std::optional<MatrixMultiply> selector_;
  Pool selected_;
  Windows windows_;
};

}  // namespace dsp
