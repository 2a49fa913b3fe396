// Joins parts of recordings on one time axis, with or without gaps between them.
#pragma once

#include <functional>

#include "core/io/recording.h"

namespace dsp {

struct Stretch {
  /// The frames that it occupies in the joined recording.
  FrameSpan frames;
  /// Its first frame in its own recording.
  std::int64_t source_frame = 0;
  /// Called only when the stretch is read, since a recording may have more files than a process can hold
  /// open.
  std::function<std::shared_ptr<const Recording>()> open;
};

/// The stretches are in order, do not overlap, and all have this signal and format.
std::unique_ptr<Recording> join_stretches(Signal signal, SampleFormat format, std::vector<Stretch> stretches);

}  // namespace dsp
