// Options that mean the same on several stages and elements.
#pragma once

#include "core/base/limits.h"
#include "core/design/filter/tapers.h"
#include "core/engine/padding.h"
#include "core/engine/stage.h"

namespace dsp {

inline Choices sample_format_choices() {
  Choices choices{"SampleFormat"};
  for (const SampleFormat format : sample_formats)
    choices.values.emplace_back(format, traits(format).name.data(), traits(format).name.data());
  return choices;
}

template <class Settings>
BoundOption<Settings> overwrite_option() {
  return flag("overwrite", &Settings::overwrite, "Whether to replace a file that this element did not make");
}

/// The corners of a filter, which may change while playing.
template <class Settings>
OptionTable<Settings> corner_options() {
  return {
      number("highpass", &Settings::highpass_hz, {0, 1e9},
             "Corner below which the signal is removed, in hertz; 0 for none")
          .changeable(When::playing),
      number("lowpass", &Settings::lowpass_hz, {0, 1e9},
             "Corner above which the signal is removed, in hertz; 0 for none. With highpass, the design is a "
             "band-pass")
          .changeable(When::playing),
      text("bandstop", &Settings::bandstop,
           "Two corners between which the signal is removed, in hertz, such as 48,52")
          .changeable(When::playing),
  };
}

template <class Settings>
BoundOption<Settings> edge_option(const char* help = "What lies beyond a start, an end or a gap") {
  const Choices edges{"Edge",
                      {{PadMode::zeros, "zeros", "Zeros"},
                       {PadMode::nearest, "nearest", "The edge frame, again and again"},
                       {PadMode::reflect, "reflect", "The signal mirrored: c b a | a b c"},
                       {PadMode::odd, "odd", "The signal mirrored through its edge frame"}}};
  return choice("edge", &Settings::edge, edges, help);
}

template <class Settings>
OptionTable<Settings> taper_options() {
  const Choices tapers{"Taper",
                       {{Taper::boxcar, "boxcar", "None"},
                        {Taper::hann, "hann", "Hann"},
                        {Taper::hamming, "hamming", "Hamming"},
                        {Taper::blackman, "blackman", "Blackman"},
                        {Taper::blackmanharris, "blackmanharris", "Blackman-Harris, of four terms"},
                        {Taper::kaiser, "kaiser", "Kaiser, with kaiser-beta"}}};
  return {choice("taper", &Settings::taper, tapers, "The window function, as in SciPy's get_window"),
          number("kaiser-beta", &Settings::beta, {0, 100},
                 "Shape of the kaiser taper: larger has lower side lobes, and a wider main one")
              .only_with("taper=kaiser", [](const auto& set) { return set.taper == Taper::kaiser; })};
}

template <class Settings>
BoundOption<Settings> stored_gain_option() {
  return number(
      "gain", &Settings::gain, {0, 1e30},
      "Units (such as microvolts) per count; 0 for 1 with floats, and with integers for the source's "
      "gain, or 1/200 after whitening");
}

/// For settings that derive from `WindowSettings`.
template <class Settings>
OptionTable<Settings> window_options() {
  return {
      number("window", &Settings::window_s, {0, 1e9},
             "Length of the input that each output frame covers, in seconds, rounded to frames; a partial "
             "window is dropped"),
      number(
          "hop", &Settings::hop_s, {0, 1e9},
          "Time from the start of one window to the next, in seconds, rounded to frames; 0 for the window's "
          "length"),
  };
}

/// For settings that derive from `LearningSettings`. Those with `screen` get that too.
template <class Settings>
OptionTable<Settings> calibration_options(const char* save_file_help) {
  OptionTable<Settings> options{
      number("calibration", &Settings::calibration_s, {0, 1e9},
             "Length of the start of the stream to learn from, in seconds; it is held back and then "
             "processed too, or dropped when live"),
      text("save-file", &Settings::save_file, save_file_help),
      overwrite_option<Settings>(),
  };
  if constexpr (requires { &Settings::screen; })
    options.push_back(flag(
        "screen", &Settings::screen,
        "Whether to pass over flat, saturated and artefact-ridden stretches while learning, with a warning"));
  return options;
}

}  // namespace dsp
