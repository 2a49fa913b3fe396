// Properties that mean the same on several elements.
#pragma once

#include "core/limits.h"
#include "core/signal/sample_format.h"
#include "gst/elements/base/property.h"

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

/// For settings that derive from `SourceSettings`.
template <class Settings>
Property<Settings> block_frames_property() {
  return number("block-frames", &Settings::block_frames, {0, limits::buffer_elements},
                "Frames in each buffer; 0 for what suits the back end, or for a millisecond when live");
}

/// For settings that derive from `Outlet::Settings`.
template <class Settings>
Properties<Settings> outlet_properties() {
  return {
      choice("format", &Settings::format, sample_format_type(),
             "The type of the samples; integers are rounded to nearest and clipped"),
      number("gain", &Settings::gain, {0, 1e30},
             "Units (such as microvolts) per count; 0 for 1 with floats, and with integers for the source's "
             "gain, "
             "or 1/200 after whitening"),
  };
}

/// For settings that derive from `CalibrationSettings`.
template <class Settings>
Properties<Settings> calibration_properties(const char* save_file_blurb) {
  return {
      number("calibration", &Settings::calibration_s, {0, 1e9},
             "Length of the start of the stream to learn from, in seconds; it is held back and then "
             "processed too, "
             "or dropped when live"),
      flag("screen", &Settings::screen,
           "Whether to pass over flat, saturated and artefact-ridden stretches while learning; has no effect "
           "yet"),
      text("save-file", &Settings::save_file, save_file_blurb),
      overwrite_property<Settings>(),
  };
}

}  // namespace dsp::gst
