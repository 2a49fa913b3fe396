#include "core/io/events/recorded_source.h"

#include <algorithm>

#include "core/base/error.h"

namespace dsp {
namespace {

/// A second, unless a long list would then take very many blocks.
std::int64_t usual_event_block(const SourceContext& context, Rate rate, std::int64_t frames) {
  constexpr double live_block_s = 0.001;
  constexpr std::int64_t max_blocks = 1 << 16;
  return std::max<std::int64_t>(
      1, context.is_live ? rate.frames(live_block_s) : std::max(rate.frames(1), frames / max_blocks));
}

}  // namespace

RecordedEventSource::RecordedEventSource(const SourceContext& context, RecordedEvents recorded,
                                         FrameSpan wanted)
    : recorded_(std::move(recorded)) {
  const Rate rate = recorded_.signal.rate;
  const std::vector<Event>& events = recorded_.events.records;
  if (const auto early = std::ranges::lower_bound(events, 0, {}, &Event::frame) - events.begin();
      early > 0 && wanted.first == 0)
    context.logger.warn_of_loss(
        fmt::format("{} of the events lie before the start of the recording, by up to {:.6g} s, and no "
                    "stream can carry them; "
                    "gstdsp.read_events in Python gives them too",
                    early, -rate.seconds(events.front().frame)));
  Spans& searched = recorded_.searched;
  searched = common_spans(searched, {wanted});
  left_ = searched.empty() ? FrameSpan{wanted.first, wanted.first}
                           : FrameSpan{searched.front().first, searched.back().end};
  traits_ = {.signal = recorded_.signal,
             .frames = left_,
             .block_frames = context.block_frames > 0 ? context.block_frames_for(recorded_.signal)
                                                      : usual_event_block(context, rate, frames_in(searched)),
             .recorded_frames = frames_in(searched),
             .events = recorded_.kind};
}

std::optional<Source::Chunk> RecordedEventSource::next(const std::stop_token& /*stop*/) {
  const auto span = std::ranges::upper_bound(recorded_.searched, left_.first, {}, &FrameSpan::end);
  if (span == recorded_.searched.end() || std::max(left_.first, span->first) >= left_.end) return {};
  Chunk chunk{.first_frame = std::max(left_.first, span->first)};
  left_.first = chunk.end_frame = std::min({chunk.first_frame + traits_.block_frames, span->end, left_.end});

  const Events& all = recorded_.events;
  const auto index_at = [&](std::int64_t frame) {
    return std::ranges::lower_bound(all.records, frame, {}, &Event::frame) - all.records.begin();
  };
  const std::ptrdiff_t first = index_at(chunk.first_frame), end = index_at(chunk.end_frame),
                       more_bytes = first < end ? std::ssize(all.more) / std::ssize(all.records) : 0;
  const Events some{.records = {all.records.begin() + first, all.records.begin() + end},
                    .more = {all.more.begin() + first * more_bytes, all.more.begin() + end * more_bytes}};
  chunk.records.resize(some.packed_bytes());
  some.pack(chunk.records);
  return chunk;
}

}  // namespace dsp
