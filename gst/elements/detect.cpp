#include "core/stages/detect/detect.h"

#include "gst/base/filter.h"
#include "gst/base/shared_properties.h"

namespace dsp::gst {
namespace {

struct DetectElement {
  using Op = Detect;
  using Settings = Op::Settings;
  static constexpr MediaType output = MediaType::events;
  static constexpr About about{
      "dspdetect", "Spike detector", "Filter/Analyzer/Audio",
      "Finds the peaks beyond a threshold that are the largest nearby in space and time"};
  static Properties<Settings> properties() {
    const GType signs = enumeration("GstDspSign", {{Op::Sign::negative, "negative", "Troughs"},
                                                   {Op::Sign::positive, "positive", "Crests"},
                                                   {Op::Sign::both, "both", "Troughs and crests"}});
    const GType estimators = enumeration(
        "GstDspEstimator", {{NoiseLevels::Estimator::mad, "mad", "The median absolute deviation over 0.6745"},
                            {NoiseLevels::Estimator::rms, "rms", "The root of the mean square"}});
    return join(
        {
            number("threshold", &Settings::threshold, {0, 1e9},
                   "Height that a peak must reach, in multiples of its channel's noise level")
                .changeable(When::playing),
            choice("sign", &Settings::sign, signs, "Which peaks count"),
            number("radius", &Settings::radius_um, {0, 1e9},
                   "Distance within which only the largest peak fires, in micrometres; 0 for each channel "
                   "alone"),
            number("exclude", &Settings::exclude_s, {0, 1e6},
                   "Time to either side within which only the largest peak fires, in seconds"),
            number("border", &Settings::border_s, {0, 1e6},
                   "Time next to a start, an end or a gap, where filters ring, in which nothing fires, in "
                   "seconds"),
            choice("estimator", &Settings::estimator, estimators, "How a channel's noise level is measured"),
            number("adapt", &Settings::adapt_s, {0, 1e9},
                   "Time constant with which the noise levels follow the signal, in steps of 256 frames, in "
                   "seconds; 0 keeps them"),
            number("before", &Settings::before_s, {0, 1e3},
                   "Time before each peak of a waveform to attach to its event, in seconds"),
            number("after", &Settings::after_s, {0, 1e3},
                   "Time from each peak on of a waveform to attach to its event, in seconds"),
            number("waveform-radius", &Settings::waveform_radius_um, {0, 1e9},
                   "Distance within which channels are part of a waveform, in micrometres")
                .only_with("before or after",
                           [](const auto& set) { return set.before_s > 0 || set.after_s > 0; }),
            flag("align", &Settings::align,
                 "Whether waveforms are shifted to their peak's true time, by up to half a frame")
                .only_with("before or after",
                           [](const auto& set) { return set.before_s > 0 || set.after_s > 0; }),
            text("noise-file", &Settings::noise_file,
                 "A .npy file with each channel's noise level, in the signal's unit, to use instead of "
                 "learning; "
                 "nothing is then held back"),
        },
        calibration_properties<Settings>("A .npy file in which to save the noise levels, for noise-file"));
  }
};

const Registration<FilterOf<DetectElement>> detect_element;

}  // namespace
}  // namespace dsp::gst
