#include "core/io/layouts/segments.h"

#include <algorithm>

#include "core/io/layouts/joined_recording.h"

namespace dsp {

std::unique_ptr<Recording> place_segments(std::unique_ptr<Recording> stored,
                                          const std::vector<StoredSegment>& segments) {
  if (segments.size() == 1 && segments[0].frames == FrameSpan{0, stored->frames()} &&
      segments[0].stored_frame == 0)
    return stored;
  const std::vector<FrameSpan> runs = stored->runs();
  const std::shared_ptr<const Recording> shared = std::move(stored);
  std::vector<Stretch> stretches;
  for (const auto& [frames, stored_frame] : segments) {
    const std::int64_t shift = frames.first - stored_frame, stored_end = frames.end - shift;
    for (auto run = std::ranges::upper_bound(runs, stored_frame, {}, &FrameSpan::end);
         run != runs.end() && run->first < stored_end; ++run) {
      const std::int64_t first = std::max(run->first, stored_frame), end = std::min(run->end, stored_end);
      if (first < end)
        stretches.push_back(
            {{first + shift, end + shift}, first, [shared] { return std::shared_ptr(shared); }});
    }
  }
  return join_stretches(shared->signal(), shared->format(), std::move(stretches));
}

}  // namespace dsp
