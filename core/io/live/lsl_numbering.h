// Gives the frames of an LSL stream their indices. LSL has only time stamps, so a loss shows as a jump in
// them.
//
// A sender that stamps each frame with its time of sampling jumps by a whole number of frames, and such a
// jump is a loss however short. A sender that stamps at the time of sending jumps after every stall, but then
// catches up. So the frames after any other long jump wait a moment, and only what remains of it is a loss.
#pragma once

#include <deque>
#include <optional>

#include "core/io/live/lsl_inlet.h"
#include "core/signal/rate.h"

namespace dsp::lsl {

class Numbering {
 public:
  struct Numbered {
    InletQueue::Frame frame;
    std::int64_t index = 0;
  };

  /// With `gap_s`, no shorter jump is a loss.
  Numbering(Rate rate, std::optional<double> gap_s) : rate_(rate), gap_s_(gap_s) {}

  /// `now_s` is the present, on any steady clock. The first frame has the index 0.
  void push(InletQueue::Frame frame, double now_s);
  /// The next frame comes by another connection, so any jump before it is a loss.
  void reconnect();
  /// The oldest frame whose index is settled.
  std::optional<Numbered> take();
  /// Call it whenever no further frame is there. It ends a wait that has lasted long enough.
  void idle(double now_s);
  [[nodiscard]] std::size_t size() const { return frames_.size(); }

 private:
  struct Doubt {
    /// The frames since the jump, and the least by which any of them has been late.
    std::size_t frames = 0;
    double late_s = 0, least_late_s = 0;
    /// When the jump came, and the stamp after it.
    double since_s = 0, stamp_s = 0;
  };

  /// Whether a jump is one of a sender that stamps at the time of sampling. It also follows the jitter.
  bool is_exact_loss(double jump_s);
  /// Ends the doubt, and takes that much for lost before its frames.
  void settle(double lost_s);

  Rate rate_;
  std::optional<double> gap_s_;
  std::deque<Numbered> frames_;
  std::int64_t index_ = -1;
  std::optional<double> stamp_s_;
  double clock_offset_s_ = 0;
  bool is_reconnected_ = false;
  /// The index from which the stamps count as exact, since they have had no jitter for a while.
  std::int64_t exact_from_ = 0;
  std::optional<Doubt> doubt_;
};

}  // namespace dsp::lsl
