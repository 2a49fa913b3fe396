// Turns the chunks that a Zarr array or an HDF5 dataset lacks into gaps.
//
// Both formats define an absent chunk as all fill value, and some writers leave out a chunk that is. But an
// unfinished copy looks the same, and a constant is no measurement either. So the frames of an absent chunk
// are a gap. The exception is a column of chunks that is mostly absent where others are present: its channels
// are dead or sparse, read as the fill value, and cost the other channels no frames.
#pragma once

#include <array>

#include "core/io/layouts/segments.h"
#include "core/io/open_recording.h"

namespace dsp {

struct ChunkGrid {
  /// The limit on the chunks that are listed.
  static constexpr std::size_t max_chunks = std::size_t{1} << 24;

  std::int64_t frames = 0, chunk_frames = 1;
  std::size_t columns = 1;
  /// The row and the column of each chunk that exists, in any order.
  std::vector<std::array<std::uint64_t, 2>> present;
};

struct PresentFrames {
  std::vector<StoredSegment> segments;
  /// For each column of chunks, whether its absent chunks read as the fill value.
  std::vector<bool> is_sparse;
};

/// Warns if a chunk is absent, and throws if no frames are left although `options` needs them. `label` names
/// the array.
PresentFrames frames_in_chunks(ChunkGrid grid, const std::string& label, const OpenOptions& options,
                               const Logger& logger);

}  // namespace dsp
