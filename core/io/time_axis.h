// Keeps what is written on the recording's time axis: notes where each segment lies, fills gaps, and counts
// events from another frame.
#pragma once

#include "core/io/layouts/segments.h"
#include "core/io/writer.h"

namespace dsp {

/// A writer adds to them as frames are announced, before it writes their rows.
using Segments = std::shared_ptr<std::vector<StoredSegment>>;
/// One empty segment.
Segments segments_from(std::int64_t first_frame);

/// A longer gap is filled only at the user's request, since it may take more room than the recording.
inline constexpr double long_gap_s = 120;

/// The last two fill every gap that is not long.
enum class GapRule { skip_all, fill_all, refuse_long, skip_long };

/// A gap is filled with the straight line between the frames on its two sides, as in CatGT. A digital word
/// keeps its last value, so that the gap adds no edge.
std::unique_ptr<Writer> place_frames(std::unique_ptr<Writer> output, Segments segments, const Signal& signal,
                                     SampleFormat format, GapRule rule, const Logger& logger);

/// Subtracts `first_frame` from every field that is a frame.
std::unique_ptr<Writer> place_events(std::unique_ptr<Writer> output, Segments segments,
                                     const EventLayout& layout, std::int64_t first_frame);

}  // namespace dsp
