// Keeps the times at which a stream's samples were lost, and have been made up so that the stages go on. They
// must enter no estimate and fire no event.
#pragma once

#include <deque>
#include <map>

#include "core/signal/block.h"
#include "core/signal/faults.h"
#include "core/signal/frame_span.h"
#include "core/signal/rate.h"

namespace dsp {

/// The longest loss of frames that is bridged, unless the user says otherwise.
inline constexpr double usual_bridge_s = 0.005;

/// The frames at that rate whose times lie within a loss.
FrameSpan frames_of(const Fault& loss, Rate rate);

class Losses {
 public:
  /// Takes a certain fault of the kind `bridged` or `held`, and ignores any other.
  void add(const Fault& fault);
  void forget_before(double time_s);
  void clear() { tracks_.clear(); }

  [[nodiscard]] bool empty() const { return tracks_.empty(); }
  [[nodiscard]] std::size_t size() const;
  /// In order of time.
  [[nodiscard]] std::vector<Fault> list() const;
  [[nodiscard]] bool includes(std::int32_t channel, double time_s) const;
  /// The frames within `span` that were lost on all channels, or with `on_any` on at least one.
  [[nodiscard]] Spans within(FrameSpan span, Rate rate, bool on_any = false) const;
  /// The parts of the block between the frames that were lost on all channels.
  [[nodiscard]] std::vector<Block> sound_parts(const Block& block, Rate rate) const;

 private:
  /// For each channel that has any, and for `Fault::all_channels`. They are in order, and do not touch.
  std::map<std::int32_t, std::deque<Fault>> tracks_;
};

}  // namespace dsp
