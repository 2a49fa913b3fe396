// IIR filtering of a stream, as scipy.signal.sosfilt: runs a cascade of second-order sections, and carries
// its state from each block to the next. kernels/filter/iir.k explains how spans of time run in parallel.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/design/filter/cascade.h"
#include "core/device/launch.h"
#include "core/device/pool.h"
#include "core/signal/block.h"
#include "kernels/filter/iir.k"

namespace dsp {

class SosFilter {
 public:
  enum class Direction { forwards, backwards };
  enum class Start {
    steady,  ///< As if the first frame had always been the input: `sosfilt_zi` times that frame.
    rest,
  };

  /// The first block starts from `Start::steady`.
  SosFilter(Stream& stream, std::size_t channels, const Cascade& cascade, Direction direction);

  /// The next block starts a new segment, from the given initial state.
  void restart(Start start) { start_ = start; }
  /// `result` has as many frames as `block`, and is another buffer.
  void run(const Block& block, const Block& result);

 private:
  /// As many sections as one kernel holds in registers. A longer cascade has several stages.
  struct Stage {
    std::size_t first_section, sections;
    /// The kernel variant, which may have room for more sections than `sections`.
    std::uint32_t variant;
    KernelHandle<kernels::IirArgs> kernel;
    Buffer<float> coefficients;
    /// A pass over several spans reads the old state while it writes the new one.
    Buffer<float> state, next_state;
    /// A transition matrix for each possible span length.
    Buffer<float> transitions;
    Buffer<float> responses;
    /// The number of frames after which a state's effect on the output has decayed below 1e-8.
    std::size_t memory_frames = 0;
  };

  void upload_coefficients();
  [[nodiscard]] std::size_t span_for(std::size_t frames) const;
  void run_stage(Stage& stage, const Block& block, const Block& result);

  Stream& stream_;
  std::size_t channels_;
  Direction direction_;
  Cascade cascade_;
  std::vector<Stage> stages_;
  std::optional<Start> start_ = Start::steady;
  Pool entries_;
};

}  // namespace dsp
