// Stretches of recordings on one axis of time, with or without gaps between them.
#pragma once

#include <functional>

#include "core/io/recording.h"

namespace dsp {

struct Stretch {
  /// Where it stands in the joined recording.
  FrameSpan frames;
  /// Its first frame in its own recording.
  std::int64_t source_frame = 0;
  /// Called when the stretch is reached, since a run may have more files than a process can hold open.
  std::function<std::shared_ptr<const Recording>()> open;
};

/// The stretches are in order, do not overlap, and all have this signal and format.
std::unique_ptr<Recording> join_stretches(Signal signal, SampleFormat format, std::vector<Stretch> stretches);

}  // namespace dsp
