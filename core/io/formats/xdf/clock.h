// Turns the time stamps of an XDF stream into times on the recorder's clock, and finds what they say of its
// rate and its pauses.
#pragma once

#include "core/io/formats/xdf/contents.h"
#include "core/io/layouts/stored_clock.h"

namespace dsp::xdf {

/// A straight line through the offsets, and another after each time that the sender's clock was reset.
class ClockMap {
 public:
  explicit ClockMap(const std::vector<ClockOffset>& offsets);

  [[nodiscard]] double to_recorder_s(double time_s) const;

 private:
  struct Line {
    /// The times of the offsets, and the offset at the first.
    double first_s, last_s, offset_s, slope;
  };
  std::vector<Line> lines_;
};

/// Sets what a clock with all its marks expects of their steps. If the stamps jitter, each is moved back to
/// the earliest that the next second allows, since a sender that has stalled catches up, and a pause does
/// not.
void allow_for_jitter(MarkedClock& clock);

}  // namespace dsp::xdf
