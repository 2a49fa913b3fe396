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

  /// For a stamp at that position in the file, which tells the lines apart where a clock shows a time twice.
  [[nodiscard]] double to_recorder_s(double time_s, std::uint64_t position) const;

 private:
  struct Line {
    /// The times of the offsets, and the offset at the first.
    double first_s, last_s, offset_s, slope;
  };
  [[nodiscard]] const Line& line_for(double time_s, std::uint64_t position) const;

  std::vector<ClockOffset> offsets_;
  std::vector<Line> lines_;
  /// For each offset that is on a line.
  std::vector<std::size_t> line_numbers_;
};

/// Sets what a clock with all its marks expects of their steps. If the stamps jitter, lateness that is soon
/// over is taken out of them, since a sender that has stalled catches up. A pause and a slow change of the
/// rate stay.
void allow_for_jitter(MarkedClock& clock);

}  // namespace dsp::xdf
