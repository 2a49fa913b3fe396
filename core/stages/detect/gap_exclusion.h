// Drops the events that lie within the exclusion of one before a gap. The kernel sees one segment at a time,
// and so cannot.
#pragma once

#include <deque>

#include "core/design/spatial/neighbourhoods.h"
#include "core/signal/events.h"

namespace dsp {

class GapExclusion {
 public:
  /// An event excludes those on its channel's `rivals` for `frames`.
  GapExclusion(Neighbourhoods rivals, std::size_t frames)
      : rivals_(std::move(rivals)), reach_(static_cast<std::int64_t>(frames)) {}

  /// Call it with each list that is about to be output.
  void sift(Events& events);
  void reset() { recent_.clear(); }

 private:
  Neighbourhoods rivals_;
  std::int64_t reach_;
  /// The events within `reach_` frames of `end_frame_`. The first `before_gap_` of them belong to earlier
  /// segments.
  std::deque<Event> recent_;
  std::size_t before_gap_ = 0;
  std::int64_t end_frame_ = 0;
};

}  // namespace dsp
