#include "core/run/playback.h"

#include "core/base/interruption.h"
#include "core/io/metadata.h"
#include "core/run/progress.h"

namespace dsp {

std::int64_t play(OpenedSource& opened, Consumer& next, const Playback& playback) {
  Source& source = *opened.source;
  const Source::Traits& described = source.traits();
  next.configure({described.signal, described.format});
  Origin origin{.replay = opened.replay, .bridge_s = playback.bridge_s, .start_s = opened.start_s()};
  if (opened.wanted) {
    origin.wanted_first_s = described.signal.rate.seconds(opened.wanted->first);
    origin.wanted_end_s = described.signal.rate.seconds(opened.wanted->end);
  }
  next.set_origin(origin);
  if (opened.metadata) next.note({described.signal.channels(), opened.metadata->losses});
  opened.on_accepted();
  std::optional<Progress> progress;
  if (playback.show_progress && !described.is_open_ended())
    progress.emplace(described.signal.rate, described.frames, playback.show_progress);

  std::int64_t frames = 0;
  auto next_break = playback.breaks.begin();
  while (auto chunk = source.next({})) {
    check_interruption();
    for (; next_break != playback.breaks.end() && *next_break <= chunk->first_frame; ++next_break)
      next.end_segment(Ending::gap);
    if (progress) progress->reach(chunk->first_frame);
    frames += chunk->end_frame - chunk->first_frame;
    next.push({.first_frame = chunk->first_frame, .bytes = std::move(chunk->bytes)});
    if (playback.has_enough()) return frames;
  }
  source.report();
  next.end_segment(Ending::end_of_stream);
  return frames;
}

}  // namespace dsp
