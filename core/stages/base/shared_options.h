// Options that mean the same on several stages and elements.
#pragma once

#include "core/base/limits.h"
#include "core/design/filter/tapers.h"
#include "core/engine/padding.h"
#include "core/engine/stage.h"

namespace dsp {

inline const char* sample_format_meaning(SampleFormat format) {
  switch (format) {
    case SampleFormat::s8:
      return "Signed 8-bit integer";
    case SampleFormat::u8:
      return "Unsigned 8-bit integer";
    case SampleFormat::s16:
      return "Signed 16-bit integer, little-endian";
    case SampleFormat::u16:
      return "Unsigned 16-bit integer, little-endian";
    case SampleFormat::s24:
      return "Signed 24-bit integer, little-endian";
    case SampleFormat::s32:
      return "Signed 32-bit integer, little-endian";
    case SampleFormat::f32:
      return "32-bit float, little-endian";
    case SampleFormat::f64:
      return "64-bit float, little-endian";
  }
  return "";
}

inline Choices sample_format_choices() {
  Choices choices{"SampleFormat"};
  for (const SampleFormat format : sample_formats)
    choices.values.emplace_back(format, traits(format).name.data(), sample_format_meaning(format));
  return choices;
}

template <class Settings>
BoundOption<Settings> overwrite_option() {
  return flag("overwrite", &Settings::overwrite,
              "Whether to replace an existing file that this element did not write itself");
}

/// The corner frequencies of a filter. They may change while the pipeline runs.
template <class Settings>
OptionTable<Settings> corner_options() {
  return {
      number("highpass", &Settings::highpass_hz, {0, 1e9},
             "Corner frequency of the high-pass, in Hz. Lower frequencies are removed. 0 means no high-pass")
          .changeable(When::playing),
      number("lowpass", &Settings::lowpass_hz, {0, 1e9},
             "Corner frequency of the low-pass, in Hz. Higher frequencies are removed. 0 means no low-pass. "
             "If highpass is set too, the two make one band-pass")
          .changeable(When::playing),
      text("bandstop", &Settings::bandstop,
           "The two corner frequencies of a band to remove, in Hz, such as 48,52")
          .changeable(When::playing),
  };
}

template <class Settings>
BoundOption<Settings> edge_option(
    const char* help = "How the signal is padded before its start, after its end and at gaps") {
  const Choices edges{
      "Edge",
      {{PadMode::zeros, "zeros", "Pad with zeros: 0 0 0, then a b c"},
       {PadMode::nearest, "nearest", "Repeat the first or last sample: a a a, then a b c"},
       {PadMode::reflect, "reflect", "Mirror the signal: c b a, then a b c"},
       {PadMode::odd, "odd",
        "Mirror the signal and invert it about the first or last sample, as SciPy's filtfilt does"}}};
  return choice("edge", &Settings::edge, edges, help);
}

template <class Settings>
OptionTable<Settings> taper_options() {
  const Choices tapers{"Taper",
                       {{Taper::boxcar, "boxcar", "Rectangular window, which does not taper"},
                        {Taper::hann, "hann", "Hann window, a raised cosine"},
                        {Taper::hamming, "hamming", "Hamming window, a raised cosine that ends at 0.08"},
                        {Taper::blackman, "blackman", "Three-term Blackman window"},
                        {Taper::blackmanharris, "blackmanharris", "Four-term Blackman-Harris window"},
                        {Taper::kaiser, "kaiser", "Kaiser window, shaped by kaiser-beta"}}};
  return {
      choice("taper", &Settings::taper, tapers,
             "Window function that tapers the filter or each FFT segment, as in SciPy's get_window"),
      number("kaiser-beta", &Settings::beta, {0, 100},
             "Shape parameter of taper=kaiser. A larger value gives lower side lobes and a wider main lobe")
          .only_with("taper=kaiser", [](const auto& set) { return set.taper == Taper::kaiser; })};
}

template <class Settings>
BoundOption<Settings> stored_gain_option() {
  return number("gain", &Settings::gain, {0, 1e30},
                "Physical units, such as microvolts, per count of the output. With 0, floats are in physical "
                "units, and integers have the source's gain, or 1/200 after whitening. If the source has no "
                "gain, their full scale is 1");
}

/// For settings that derive from `WindowSettings`.
template <class Settings>
OptionTable<Settings> window_options() {
  return {
      number("window", &Settings::window_s, {0, 1e9},
             "Length of the window from which each output frame is computed, in seconds, rounded to whole "
             "frames. Incomplete windows are dropped"),
      number("hop", &Settings::hop_s, {0, 1e9},
             "Time from the start of one window to the start of the next, in seconds, rounded to whole "
             "frames. The output rate is 1 / hop. With 0, it equals window"),
  };
}

inline constexpr const char* usual_screen_help =
    "Whether to leave flat or saturated stretches and artefacts out of the calibration. A warning says "
    "how much was left out";

/// For settings that derive from `LearningSettings`. The option `screen` is added if they have that member.
template <class Settings>
OptionTable<Settings> calibration_options(const char* save_file_help,
                                          const char* screen_help = usual_screen_help) {
  OptionTable<Settings> options{
      number("calibration", &Settings::calibration_s, {0, 1e9},
             "Learn from this many seconds at the start of the stream. From a file, this part is held back "
             "and then processed too. In a live stream it is dropped. If it is not set, the element learns "
             "from pieces spread over the whole file, or else from the first 2 s")
          .reads_as(Settings::usual_calibration_s),
      text("save-file", &Settings::save_file, save_file_help),
      overwrite_option<Settings>(),
  };
  if constexpr (requires { &Settings::screen; })
    options.push_back(flag("screen", &Settings::screen, screen_help));
  return options;
}

}  // namespace dsp
