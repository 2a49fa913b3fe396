// Plays a recording whose length is known.
#pragma once

#include "core/io/block_reader.h"
#include "core/io/live/source.h"

namespace dsp {

/// The channels and frames of a recording to play.
struct Excerpt {
  /// A channel list, as `Selection` takes it.
  std::string select = "all";
  FrameSpan frames{0, INT64_MAX};
};

class RecordingSource : public Source {
 public:
  /// Live blocks are one millisecond long, unless the user chose a size.
  RecordingSource(const SourceContext& context, std::shared_ptr<const Recording> recording,
                  const Excerpt& excerpt);

  std::optional<Chunk> next(const std::stop_token& stop) override;
  [[nodiscard]] std::int64_t waiting_frames() override {
    return reader_->end_frame() - reader_->next_frame();
  }
  void skip(std::int64_t frames) final { seek({reader_->next_frame() + frames, reader_->end_frame()}); }
  void seek(FrameSpan frames) final { reader_->seek(frames.first, frames.end); }
  void report() final { recording_->report(); }

 protected:
  std::shared_ptr<const Recording> recording_;
  std::optional<BlockReader> reader_;
};

}  // namespace dsp
