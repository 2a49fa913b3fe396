// A source of blocks, with what the stages and writers after it may want to know.
#pragma once

#include "core/io/live/source.h"
#include "core/io/metadata.h"

namespace dsp {

class Replay;

struct OpenedSource {
  std::unique_ptr<Source> source;
  /// If the source also reads margins: the frames between the margins, which sinks should write.
  std::optional<FrameSpan> wanted;
  /// Called once before the first block, unless an element has refused the stream's format.
  std::function<void()> on_accepted = [] {};
  /// For a finished recording. A live stream does without, even if it is played from a file.
  std::shared_ptr<const Replay> replay;
  /// Null if there is none.
  std::shared_ptr<const Metadata> metadata;

  /// For `Origin::start_s`.
  [[nodiscard]] double start_s() const {
    return metadata && !metadata->files.empty() ? metadata->start_s.value_or(0) : 0;
  }
};

}  // namespace dsp
