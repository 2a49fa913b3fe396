// Zero-phase IIR filtering of a stream, as scipy.signal.sosfiltfilt.
//
// The forward pass carries its state from block to block, and its output waits in a queue. Each backward pass
// starts at the end of that queue, as if the signal ended there, and discards a warm-up of M frames, the
// margin, over which the wrong initial state decays. It outputs at least 4M frames from a file, for speed,
// and at least M when live, for low latency, or when memory is short.
//
// The backward pass works in place, and the queue's storage becomes the output. That halves the memory that
// the filter goes through, which decides its speed on a CPU.
#pragma once

#include <cstddef>
#include <string_view>

#include "core/engine/frame_queue.h"
#include "core/engine/op.h"
#include "core/engine/padding.h"
#include "core/primitives/column_copier.h"
#include "core/primitives/sos_filter.h"

namespace dsp {

class ZeroPhase {
 public:
  /// `padding` is sosfiltfilt's `padlen`. `cause` is how error messages name the filter's settings.
  ZeroPhase(const OpContext& context, const Cascade& cascade, std::size_t padding, std::string_view cause);

  [[nodiscard]] std::size_t latency_frames() const { return margin_ + batch_; }
  void process(const Block& block, Output& output);
  void drain(Output& output);
  void reset();

 private:
  void start(std::size_t padding);
  void make_room(std::size_t more_frames);
  void forwards(const Block& block);
  /// Runs a backward pass, and outputs the first `frames` of the queue. Long outputs are split into blocks of
  /// at least `piece_frames`.
  void backwards(std::size_t frames, std::size_t piece_frames, Output& output);

  std::size_t channels_, padding_, margin_, batch_, piece_frames_;
  SosFilter forward_, backward_;
  DigitalBypass digital_;
  Padder padder_;
  /// The input frames from which padding is mirrored: the first ones until the filter starts, and then the
  /// latest.
  FrameQueue input_;
  FrameQueue filtered_;
  /// `filtered_` lives in one of `batches_`, and between a backward pass and the next block in one of
  /// `margins_`.
  Pool padding_pool_, batches_, margins_;
  std::size_t room_frames_ = 0;
  bool is_running_ = false;
};

}  // namespace dsp
