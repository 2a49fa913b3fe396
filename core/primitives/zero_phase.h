// scipy.signal.sosfiltfilt on a stream.
//
// The forward pass carries its state, and its results wait in a queue. The backward pass starts at the end of
// that queue, as if the signal ended there, and its first results, the margin, are thrown away: by then the
// wrong start has decayed. Each backward pass pays for the margin again, so it waits until it can share that
// among many frames.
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
  /// `cause` names the settings in an error.
  ZeroPhase(const OpContext& context, const Cascade& cascade, std::size_t padding, std::string_view cause);

  [[nodiscard]] std::size_t latency_frames() const { return margin_ + batch_; }
  /// Goes on with another cascade, or returns false if that is not near the present one.
  bool retune(const OpContext& context, const Cascade& cascade, std::string_view cause);
  void process(const Block& block, Output& output);
  void drain(Output& output);
  void reset();

 private:
  void start(std::size_t padding);
  void forwards(const Block& block);
  /// Puts out the first `frames` of the queue, in pieces of at least `piece_frames` where there are more.
  void backwards(std::size_t frames, std::size_t piece_frames, Output& output);

  std::size_t channels_, padding_, margin_, batch_, piece_frames_;
  SosFilter forward_, backward_;
  DigitalBypass digital_;
  Padder padder_;
  /// The start of the input until there is enough to mirror, and from then on its last frames.
  FrameQueue input_;
  FrameQueue filtered_;
  Pool padding_pool_, results_;
  bool is_running_ = false;
};

}  // namespace dsp
