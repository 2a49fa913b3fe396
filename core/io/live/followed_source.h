// Plays a recording while it is being written.
//
// The recording is reopened whenever one of its files changes. That works for every format that grows at its
// end, and also finds the files of later SpikeGLX triggers.
#pragma once

#include "core/io/live/recording_source.h"
#include "core/io/open_recording.h"

namespace dsp {

struct Following {
  std::filesystem::path location;
  OpenOptions options;
  /// How long to wait for the recording to appear, or to grow.
  double timeout_s = 10;
};

/// Waits until the recording can be opened. After the timeout, throws the reason why it cannot.
std::shared_ptr<const Recording> await_recording(const Following& following, const Logger& logger);

/// `recording` is what `await_recording` gave.
std::unique_ptr<Source> follow(const SourceContext& context, const Following& following,
                               std::shared_ptr<const Recording> recording, const Excerpt& excerpt);

}  // namespace dsp
