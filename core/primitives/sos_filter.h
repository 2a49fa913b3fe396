// Runs a cascade of second-order sections over blocks, and carries its state from one to the next.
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

  /// It starts steady.
  SosFilter(Stream& stream, std::size_t channels, const Cascade& cascade, Direction direction);

  /// Whether each section is so like the present one in its place that the state suits it too.
  [[nodiscard]] bool is_near(const Cascade& cascade) const;
  /// Goes on from the present state with a cascade that is near.
  void tune(const Cascade& cascade);

  /// The next block starts a new run.
  void restart(Start start) { start_ = start; }
  /// `result` has as many frames as `block`, and is another buffer.
  void run(const Block& block, const Block& result);

 private:
  /// As many sections as one kernel holds in registers. A longer cascade has several stages.
  struct Stage {
    std::size_t first_section, sections;
    /// It may have room for more sections.
    std::uint32_t variant;
    KernelHandle<kernels::IirArgs> kernel;
    Buffer<float> coefficients;
    /// A pass over several spans reads the old state while it writes the new one.
    Buffer<float> state, next_state;
    /// For each length that a span can have, one matrix after another.
    Buffer<float> transitions;
    Buffer<float> responses;
    /// After this many frames a state no longer matters.
    std::size_t memory_frames = 0;
  };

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
