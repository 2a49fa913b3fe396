// Lists the faults of the raw samples for a signal's sidecar. Filters hide them, so the file must tell them
// to a detector or to dspcsd.
#pragma once

#include <optional>

#include "core/io/writer.h"
#include "core/signal/spoiled_times.h"
#include "core/stages/base/dead_electrodes.h"

namespace dsp::gst {

class FaultListing {
 public:
  /// Call it before the first frames.
  void begin(const Signal& signal) { dead_.emplace(signal); }
  void reset();
  void take(const Faults& faults);
  /// Lists what is known once these frames have come.
  void follow(FrameSpan frames, const Origin& origin, StreamNotes& notes);
  /// Lists the rest, at a gap or at the end.
  void drain(const Origin& origin, StreamNotes& notes);
  /// Warns if mixtures of the channels have changed because one of them swung.
  void report(const Logger& logger) const;

 private:
  /// All faults before the frame `known_end` have come.
  void list(std::int64_t known_end, const Origin& origin, StreamNotes& notes);

  /// Faults wait for the next block, since the origin, which says how long they ring, may come after them.
  Faults waiting_;
  SpoiledTimes spoiled_;
  std::optional<DeadElectrodes> dead_;
  /// The frames that have come, and whose dead electrodes are not listed yet.
  FrameSpan unlisted_;
  std::optional<double> first_swing_s_;
  bool has_steps_ = false;
};

}  // namespace dsp::gst
