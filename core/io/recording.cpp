#include "core/io/recording.h"

#include <algorithm>
#include <vector>

#include "core/base/error.h"

namespace dsp {

std::int64_t Recording::recorded_frames(FrameSpan within) const {
  std::int64_t count = 0;
  for (const FrameSpan run : runs()) {
    count += std::max<std::int64_t>(0, std::min(run.end, within.end) - std::max(run.first, within.first));
  }
  return count;
}

std::int64_t Recording::first_recorded(FrameSpan within) const {
  const std::vector<FrameSpan> all = runs();
  const auto run = std::ranges::upper_bound(all, within.first, {}, &FrameSpan::end);
  return run == all.end() || run->first >= within.end ? within.first : std::max(run->first, within.first);
}

void Recording::read(std::int64_t first_frame, const Selection& selection, std::span<std::byte> to) const {
  const std::size_t sample_bytes = traits(format_).bytes;
  const std::size_t selected_bytes = selection.signal().channels() * sample_bytes;
  const std::size_t count = to.size() / selected_bytes;
  if (first_frame < 0 || static_cast<std::int64_t>(count) > frames_ - first_frame) {
    fail(ErrorCode::read, "{} frames from frame {} on are not within the recording's {}", count, first_frame,
         frames_);
  }
  if (selection.is_everything()) return read_stored(first_frame, to.first(count * selected_bytes));

  // Reads in pieces small enough to stay in the core's own cache until the channels are picked from them.
  constexpr std::size_t piece_bytes = std::size_t{128} << 10;
  const std::size_t piece_frames = std::max<std::size_t>(1, piece_bytes / frame_bytes());
  thread_local std::vector<std::byte> piece;
  piece.resize(piece_frames * frame_bytes());
  for (std::size_t done = 0; done < count; done += piece_frames) {
    const auto stored = std::span(piece).first(std::min(piece_frames, count - done) * frame_bytes());
    read_stored(first_frame + static_cast<std::int64_t>(done), stored);
    selection.gather(stored, sample_bytes, &to[done * selected_bytes]);
  }
}

}  // namespace dsp
