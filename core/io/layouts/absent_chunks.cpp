#include "core/io/layouts/absent_chunks.h"

#include <algorithm>

#include "core/base/error.h"

namespace dsp {
namespace {

std::vector<bool> sparse_chunk_columns(const ChunkGrid& sorted) {
  std::vector<std::size_t> counts(sorted.columns);
  std::size_t rows = 0;
  for (std::uint64_t last_row = UINT64_MAX; const auto& [row, column] : sorted.present) {
    rows += std::exchange(last_row, row) != row;
    ++counts[column];
  }
  std::vector<bool> is_sparse;
  for (const std::size_t count : counts) is_sparse.push_back(2 * count < rows);
  return is_sparse;
}

}  // namespace

PresentFrames frames_in_chunks(ChunkGrid grid, const std::string& label, const OpenOptions& options,
                               const Logger& logger) {
  if (grid.frames == 0) return {{StoredSegment()}, std::vector<bool>(grid.columns)};
  const auto rows = static_cast<std::uint64_t>((grid.frames - 1) / grid.chunk_frames + 1);
  std::erase_if(grid.present,
                [&](const auto& chunk) { return chunk[0] >= rows || chunk[1] >= grid.columns; });
  std::ranges::sort(grid.present);
  PresentFrames found{{}, sparse_chunk_columns(grid)};
  const auto sparse = std::ranges::count(found.is_sparse, true),
             needed = std::ssize(found.is_sparse) - sparse;

  std::int64_t kept = 0;
  for (auto chunk = grid.present.begin(); chunk != grid.present.end();) {
    const std::uint64_t row = (*chunk)[0];
    std::int64_t count = 0;
    for (; chunk != grid.present.end() && (*chunk)[0] == row; ++chunk) count += !found.is_sparse[(*chunk)[1]];
    if (count < needed) continue;
    const std::int64_t first = static_cast<std::int64_t>(row) * grid.chunk_frames;
    if (found.segments.empty() || found.segments.back().frames.end != first)
      found.segments.push_back({{first, first}, first});
    found.segments.back().frames.end = std::min(first + grid.chunk_frames, grid.frames);
    kept += found.segments.back().frames.end - first;
  }
  if (logger.expects_growth) return found;
  if (kept == 0 && options.needs_data)
    fail(ErrorCode::format, "{} claims {} frames, but lacks the chunks that would hold them", label,
         grid.frames);
  if (kept < grid.frames) {
    const FrameSpan start = kept == 0 ? FrameSpan() : found.segments[0].frames;
    logger.warn_of_loss(fmt::format("{} lacks the chunks of {} frames, first at frame {}; those are gaps",
                                    label, grid.frames - kept, start.first > 0 ? 0 : start.end));
  }
  if (sparse > 0)
    logger.warn_of_loss(
        fmt::format("{} lacks most chunks of some channels; those read as its fill value", label));
  return found;
}

}  // namespace dsp
