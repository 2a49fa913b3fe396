// Puts frames that a file stores one after another at their true places on the time axis.
#pragma once

#include "core/io/recording.h"

namespace dsp {

/// Stored frames without a gap among them.
struct StoredSegment {
  /// The frames that it occupies on the time axis.
  FrameSpan frames;
  /// Its first frame in the file.
  std::int64_t stored_frame = 0;
};

/// The limit on the segments of one recording.
inline constexpr std::size_t max_stored_segments = std::size_t{1} << 20;

/// The segments are in order, both in the file and in time, and do not overlap. Gaps that `stored` has
/// already stay gaps.
std::unique_ptr<Recording> place_segments(std::unique_ptr<Recording> stored,
                                          const std::vector<StoredSegment>& segments);

}  // namespace dsp
