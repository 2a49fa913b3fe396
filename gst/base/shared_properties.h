// Properties that mean the same on several elements.
#pragma once

#include "core/base/limits.h"
#include "core/design/filter/tapers.h"
#include "core/engine/padding.h"
#include "core/signal/sample_format.h"
#include "gst/base/property.h"

namespace dsp::gst {

inline GType sample_format_type() {
  std::vector<Option> options;
  for (const SampleFormat format : sample_formats) {
    options.emplace_back(format, traits(format).name.data(), traits(format).name.data());
  }
  return enumeration("GstDspSampleFormat", options);
}

template <class Settings>
Property<Settings> overwrite_property() {
  return flag("overwrite", &Settings::overwrite, "Whether to replace a file that this element did not make");
}

/// The corners of a filter, which may change while playing.
template <class Settings>
Properties<Settings> corner_properties() {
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
Property<Settings> edge_property(const char* blurb = "What lies beyond a start, an end or a gap") {
  const GType edges =
      enumeration("GstDspEdge", {{PadMode::zeros, "zeros", "Zeros"},
                                 {PadMode::nearest, "nearest", "The edge frame, again and again"},
                                 {PadMode::reflect, "reflect", "The signal mirrored: c b a | a b c"},
                                 {PadMode::odd, "odd", "The signal mirrored through its edge frame"}});
  return choice("edge", &Settings::edge, edges, blurb);
}

template <class Settings>
Properties<Settings> taper_properties() {
  const GType tapers =
      enumeration("GstDspTaper", {{Taper::boxcar, "boxcar", "None"},
                                  {Taper::hann, "hann", "Hann"},
                                  {Taper::hamming, "hamming", "Hamming"},
                                  {Taper::blackman, "blackman", "Blackman"},
                                  {Taper::blackmanharris, "blackmanharris", "Blackman-Harris, of four terms"},
                                  {Taper::kaiser, "kaiser", "Kaiser, with kaiser-beta"}});
  return {choice("taper", &Settings::taper, tapers, "The window function, as in SciPy's get_window"),
          number("kaiser-beta", &Settings::beta, {0, 100},
                 "Shape of the kaiser taper: larger has lower side lobes, and a wider main one")
              .only_with("taper=kaiser", [](const auto& set) { return set.taper == Taper::kaiser; })};
}

/// For settings that derive from `SourceSettings`.
template <class Settings>
Property<Settings> block_frames_property() {
  return number("block-frames", &Settings::block_frames, {0, limits::buffer_elements},
                "Frames in each buffer; 0 for what suits the back end, or for a millisecond when live");
}

template <class Settings>
Properties<Settings> lag_properties() {
  using Policy = Settings::Policy;
  const GType policies = enumeration(
      "GstDspWhenLate", {{Policy::block, "block", "Let the frames wait, and warn"},
                         {Policy::drop, "drop", "Drop the frames that wait, and count them in a warning"}});
  const auto is_live = [](const Settings& settings) { return settings.is_live; };
  return {Property<Settings>(choice("when-late", &Settings::when_late, policies,
                                    "What a live source does once processing is more than max-lag behind"))
              .only_with("is-live=true", is_live),
          Property<Settings>(number("max-lag", &Settings::max_lag_s, {0, 1e9},
                                    "Time by which processing may be behind a live source, in seconds"))
              .only_with("is-live=true", is_live)};
}

template <class Settings>
Property<Settings> progress_property() {
  return flag("progress", &Settings::shows_progress,
              "Whether a long run in gst-launch-1.0 shows its progress on standard error");
}

template <class Settings>
Property<Settings> stored_gain_property() {
  return number(
      "gain", &Settings::gain, {0, 1e30},
      "Units (such as microvolts) per count; 0 for 1 with floats, and with integers for the source's "
      "gain, or 1/200 after whitening");
}

/// For settings that derive from `Downloader::Settings`.
template <class Settings>
Properties<Settings> downloader_properties() {
  return {
      choice("format", &Settings::format, sample_format_type(),
             "The type of the samples; integers are rounded to nearest and clipped"),
      stored_gain_property<Settings>(),
  };
}

/// For settings that derive from `WindowSettings`.
template <class Settings>
Properties<Settings> window_properties() {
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
Properties<Settings> calibration_properties(const char* save_file_blurb) {
  Properties<Settings> properties{
      number("calibration", &Settings::calibration_s, {0, 1e9},
             "Length of the start of the stream to learn from, in seconds; it is held back and then "
             "processed too, or dropped when live"),
      text("save-file", &Settings::save_file, save_file_blurb),
      overwrite_property<Settings>(),
  };
  if constexpr (requires { &Settings::screen; })
    properties.push_back(flag(
        "screen", &Settings::screen,
        "Whether to pass over flat, saturated and artefact-ridden stretches while learning, with a warning"));
  return properties;
}

}  // namespace dsp::gst
