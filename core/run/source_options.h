// Options that mean the same on several sources.
#pragma once

#include "core/base/error.h"
#include "core/signal/frame_span.h"
#include "core/stages/base/shared_options.h"

namespace dsp {

/// The frames that the options `start` and `stop` choose. Throws if there are none.
inline FrameSpan frames_between(double start_s, double stop_s, Rate rate) {
  const FrameSpan range{rate.frames(start_s), stop_s > 0 ? rate.frames(stop_s) : INT64_MAX};
  if (range.end <= range.first)
    fail(ErrorCode::settings, "stop={} is not a frame or more after start={}", stop_s, start_s);
  return range;
}

template <class Settings>
BoundOption<Settings> block_frames_option() {
  return number("block-frames", &Settings::block_frames, {0, limits::buffer_elements},
                "Number of frames in each block that the source outputs. A frame is one sample of every "
                "channel. With 0, the size suits the back end, or is 1 ms in a live stream");
}

template <class Settings>
OptionTable<Settings> lag_options() {
  using Policy = Settings::Policy;
  const Choices policies{
      "WhenLate",
      {{Policy::block, "block", "Keep all frames and process them late, with a warning"},
       {Policy::drop, "drop", "Drop the waiting frames, which leaves a gap. A warning gives their number"}}};
  const auto is_live = [](const Settings& settings) { return settings.is_live; };
  return {BoundOption<Settings>(
              choice("when-late", &Settings::when_late, policies,
                     "What a live source does when processing falls more than max-lag seconds behind"))
              .only_with("is-live=true", is_live),
          BoundOption<Settings>(
              number("max-lag", &Settings::max_lag_s, {0, 1e9},
                     "How far processing may fall behind a live source before when-late applies, in seconds"))
              .only_with("is-live=true", is_live)};
}

template <class Settings>
BoundOption<Settings> progress_option() {
  return flag("progress", &Settings::shows_progress,
              "Whether to print the progress on standard error, when a run in gst-launch-1.0 or "
              "gst-dsp-sort takes more than 2 seconds");
}

}  // namespace dsp
