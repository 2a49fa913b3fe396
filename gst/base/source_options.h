// Options that mean the same on several sources.
#pragma once

#include "core/stages/base/shared_options.h"

namespace dsp::gst {

/// For settings that derive from `SourceSettings`.
template <class Settings>
BoundOption<Settings> block_frames_option() {
  return number("block-frames", &Settings::block_frames, {0, limits::buffer_elements},
                "Frames in each buffer; 0 for what suits the back end, or for a millisecond when live");
}

template <class Settings>
OptionTable<Settings> lag_options() {
  using Policy = Settings::Policy;
  const Choices policies{"WhenLate",
                         {{Policy::block, "block", "Let the frames wait, and warn"},
                          {Policy::drop, "drop", "Drop the frames that wait, and count them in a warning"}}};
  const auto is_live = [](const Settings& settings) { return settings.is_live; };
  return {BoundOption<Settings>(choice("when-late", &Settings::when_late, policies,
                                       "What a live source does once processing is more than max-lag behind"))
              .only_with("is-live=true", is_live),
          BoundOption<Settings>(number("max-lag", &Settings::max_lag_s, {0, 1e9},
                                       "Time by which processing may be behind a live source, in seconds"))
              .only_with("is-live=true", is_live)};
}

template <class Settings>
BoundOption<Settings> progress_option() {
  return flag("progress", &Settings::shows_progress,
              "Whether a long run in gst-launch-1.0 shows its progress on standard error");
}

}  // namespace dsp::gst
