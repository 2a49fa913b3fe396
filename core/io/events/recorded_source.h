// Plays the events of a file as a source of blocks.
#pragma once

#include "core/io/events/read_events.h"
#include "core/io/live/source.h"

namespace dsp {

class RecordedEventSource final : public Source {
 public:
  /// It gives the searched frames within `wanted`. No stream has frames before 0, so it warns of events
  /// there.
  RecordedEventSource(const SourceContext& context, RecordedEvents recorded, FrameSpan wanted);

  std::optional<Chunk> next(const std::stop_token& stop) override;
  [[nodiscard]] std::int64_t waiting_frames() override { return left_.end - left_.first; }
  void skip(std::int64_t frames) override { left_.first += frames; }
  void seek(FrameSpan frames) override { left_ = frames; }

 private:
  RecordedEvents recorded_;
  FrameSpan left_;
};

}  // namespace dsp
