// Plays a source from its start to its end, as a pipeline would, but on the calling thread.
#pragma once

#include "core/engine/consumer.h"
#include "core/run/opened_source.h"

namespace dsp {

struct Playback {
  /// The frames, in order, at which a new segment is meant to begin. A gap there gets no warning.
  std::vector<std::int64_t> breaks;
  /// See `Origin`.
  double bridge_s = usual_bridge_s;
  /// If set, it is given a line now and then.
  Logger::Listener show_progress;
  /// Once it says so, the playback stops without ending the stream.
  std::function<bool()> has_enough = [] { return false; };
};

/// Configures `next`, and returns the number of frames that it was given. It can be interrupted.
std::int64_t play(OpenedSource& opened, Consumer& next, const Playback& playback);

}  // namespace dsp
