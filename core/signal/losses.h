// Keeps the times at which a stream's samples were lost, and have been made up so that the stages go on, and
// those at which a detector was blind. They must enter no estimate and fire no event.
#pragma once

#include <optional>

#include "core/signal/block.h"
#include "core/signal/fault_spans.h"
#include "core/signal/frame_span.h"
#include "core/signal/rate.h"

namespace dsp {

/// The longest loss of frames that is bridged, unless the user says otherwise.
inline constexpr double usual_bridge_s = 0.005;

/// The frames at that rate whose times lie within a loss.
FrameSpan frames_of(const Fault& loss, Rate rate);
/// A loss as files and Python keep it. Without a channel it is on all. Made-up samples of one channel were
/// held.
Fault loss_of(FrameSpan frames, std::optional<std::int32_t> channel, bool is_blind, Rate rate);

class Losses : public FaultSpans {
 public:
  /// Whether it is a certain fault of the kind `bridged`, `held` or `blind`.
  static bool takes(const Fault& fault) {
    return (fault.is_made_up() || fault.kind == Fault::Kind::blind) && fault.is_certain;
  }
  /// Ignores any other.
  void add(const Fault& fault);

  [[nodiscard]] bool includes(std::int32_t channel, double time_s) const;
  /// The frames within `span` that were lost on all channels, or with `on_any` on at least one.
  [[nodiscard]] Spans within(FrameSpan span, Rate rate, bool on_any = false) const;
  /// The parts of the block between the frames that were lost on all channels.
  [[nodiscard]] std::vector<Block> sound_parts(const Block& block, Rate rate) const;
};

}  // namespace dsp
