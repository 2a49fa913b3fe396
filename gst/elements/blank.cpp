#include "core/stages/clean/blank.h"

#include "gst/base/filter.h"
#include "gst/base/shared_properties.h"

namespace dsp::gst {
namespace {

struct BlankElement {
  using Op = Blank;
  using Settings = Op::Settings;
  static constexpr About about{"dspblank", "Artefact blanking", "Filter/Effect/Audio",
                               "Bridges or mutes the electrodes during saturation and artefacts, found by "
                               "CatGT's gfix rule or given as times"};
  static Properties<Settings> properties() {
    const GType modes = enumeration(
        "GstDspBlanking",
        {{Op::Mode::bridge, "bridge", "A straight line across the span"}, {Op::Mode::mute, "mute", "Zeros"}});
    return {
        number("amplitude", &Settings::amplitude, {0, 1e30},
               "Size that an artefact reaches, in the signal's unit; 0 looks for none"),
        number("slope", &Settings::slope, {0, 1e30},
               "Step from the frame before that an artefact reaches too, in the signal's unit; 0 also finds "
               "saturation")
            .only_with("amplitude", [](const auto& set) { return set.amplitude > 0; }),
        number("fraction", &Settings::fraction, {0, 1},
               "Fraction of the usable electrodes that must reach amplitude and slope in one frame")
            .only_with("amplitude", [](const auto& set) { return set.amplitude > 0; }),
        number("settle", &Settings::noise, {0, 1e30},
               "Size within which the largest channel has settled, in the signal's unit; above 0, a span "
               "reaches out to there")
            .only_with("amplitude", [](const auto& set) { return set.amplitude > 0; }),
        text("times", &Settings::times, "A list of times to blank, in seconds from the recording's start"),
        text("times-file", &Settings::times_file, "A .npy or text file of times to blank, in seconds"),
        number("before", &Settings::before_s, {0, 1e6},
               "Least time that a span begins before its artefact, in seconds"),
        number("after", &Settings::after_s, {0, 1e6},
               "Least time that a span goes on after its artefact, in seconds"),
        number("longest", &Settings::longest_s, {0, 1e6},
               "Length of the longest span that is bridged, in seconds, which is waited for; a longer one "
               "holds the frame before it"),
        choice("mode", &Settings::mode, modes, "What replaces a span"),
    };
  }
};

const Registration<FilterOf<BlankElement>> blank_element;

}  // namespace
}  // namespace dsp::gst
