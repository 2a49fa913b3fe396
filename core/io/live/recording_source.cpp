#include "core/io/live/recording_source.h"

#include <algorithm>

namespace dsp {

RecordingSource::RecordingSource(const SourceContext& context, std::shared_ptr<const Recording> recording,
                                 const Excerpt& excerpt)
    : recording_(std::move(recording)) {
  constexpr double live_block_s = 0.001;
  Selection selection(recording_->signal(), excerpt.select);
  const Signal& signal = selection.signal();
  std::int64_t block_frames = context.block_frames_for(signal);
  if (context.is_live && context.block_frames == 0)
    block_frames = std::clamp<std::int64_t>(signal.rate.frames(live_block_s), 1, block_frames);
  traits_ = {signal,
             recording_->format(),
             {recording_->first_recorded(excerpt.frames), std::min(excerpt.frames.end, recording_->frames())},
             block_frames};
  traits_.recorded_frames = recording_->recorded_frames(traits_.frames);
  const std::size_t block_bytes = block_frames * signal.channels() * dsp::traits(traits_.format).bytes;
  reader_.emplace(
      context.device, recording_, std::move(selection),
      BlockReader::Settings{block_frames, BlockReader::gains_by_reading_ahead(context.device, block_bytes)});
  seek(traits_.frames);
}

std::optional<Source::Chunk> RecordingSource::next(const std::stop_token& /*stop*/) {
  if (reader_->is_at_end()) return std::nullopt;
  auto [bytes, first_frame, end_frame] = reader_->next();
  return Chunk{std::move(bytes), first_frame, end_frame};
}

}  // namespace dsp
