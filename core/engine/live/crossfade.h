// Replaces a running op by one with other settings, without a jump in the signal.
//
// Both ops get the input. The old one's output passes alone while the new one warms up. Then the output is a
// weighted mean of the two, so it passes no level that both stay within.
#pragma once

#include "core/device/launch.h"
#include "core/engine/frame_queue.h"
#include "core/engine/op.h"
#include "kernels/filter/crossfade.k"

namespace dsp {

class Crossfade {
 public:
  /// The two ops have the same output signal. `fresh` must outlive the fade.
  Crossfade(const OpContext& context, std::unique_ptr<Op> old, Op& fresh);

  /// From the first block until the new op's output passes alone.
  [[nodiscard]] double duration_s() const { return warm_up_s_ + rate_.seconds(fade_frames_); }
  [[nodiscard]] std::size_t latency_frames() const { return old_->latency_frames(); }
  /// Whether the new op can now run without the fade.
  [[nodiscard]] bool is_over() const { return faded_frames_ == fade_frames_; }

  void process(const Block& block, Output& output);
  /// The fade ends with the segment.
  void drain(Ending ending, Output& output);

 private:
  class Side;

  template <class Work>
  void run_both(const Work& work, Output& output);
  void blend(Output& output);

  Stream& stream_;
  Rate input_rate_, rate_;
  std::unique_ptr<Op> old_;
  Op& fresh_;
  double warm_up_s_;
  /// These count frames of the output.
  std::int64_t fade_frames_, faded_frames_ = 0;
  std::optional<std::int64_t> fade_start_;
  /// Each op's output from `fade_start_` on, until the other has caught up.
  FrameQueue old_frames_, fresh_frames_;
  KernelHandle<kernels::CrossfadeArgs> kernel_;
  Pool results_;
};

}  // namespace dsp
