// Plays a recording while it is being written.
//
// It is opened anew whenever one of its files has changed, so this works for every format that grows at its
// end, and finds a run's later triggers too.
#pragma once

#include "core/io/live/recording_source.h"
#include "core/io/open_recording.h"

namespace dsp {

struct Following {
  std::filesystem::path location;
  OpenOptions options;
  /// How long the recording may stand still, or be absent at first.
  double timeout_s = 10;
};

/// Waits until the recording can be opened. After the timeout it throws why not.
std::shared_ptr<const Recording> await_recording(const Following& following, const Logger& logger);

/// `recording` is what `await_recording` gave.
std::unique_ptr<Source> follow(const SourceContext& context, const Following& following,
                               std::shared_ptr<const Recording> recording, const Excerpt& excerpt);

}  // namespace dsp
