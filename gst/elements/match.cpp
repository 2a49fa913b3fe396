#include "core/stages/sort/match.h"

#include "gst/base/filter.h"
#include "gst/base/shared_properties.h"

namespace dsp::gst {
namespace {

struct MatchElement {
  using Op = Match;
  using Settings = Op::Settings;
  static constexpr About about{"dspmatch", "Template matcher", "Filter/Analyzer/Audio",
                               "Labels spikes with their unit by given templates, resolving overlaps by "
                               "subtracting each that is fitted"};
  static bool gives_events(const Settings& settings) { return settings.emit == Op::Emit::events; }
  static Properties<Settings> properties() {
    const GType emits = enumeration(
        "GstDspMatchEmit", {{Op::Emit::events, "events", "Spikes, with their unit and scale"},
                            {Op::Emit::residual, "residual", "The signal less the fitted templates"}});
    return join(
        {
            text("templates-file", &Settings::templates_file,
                 "A .npy array of units by frames by channels, in the signal's unit; or a folder of "
                 "Kilosort's or Phy's"),
            number("templates-rate", &Settings::templates_rate_hz, {0, G_MAXINT},
                   "Rate of a .npy file's templates, in hertz, which must be the signal's; 0 if unknown"),
            number("templates-gain", &Settings::templates_gain, {0, 1e30},
                   "Units (such as microvolts) per count of the templates; 0 for 1, or with Kilosort's of an "
                   "integer "
                   "file for the source's gain"),
            number(
                "threshold", &Settings::threshold, {0, 1e9},
                "Least product of a template with the signal, in standard deviations that the noise gives it")
                .changeable(When::playing),
            number("least-scale", &Settings::least_scale, {0.01, 100},
                   "Least factor by which a template fits a spike"),
            number("prior", &Settings::prior, {0, 1e9},
                   "How strongly a template that fits with a factor near 1 is preferred; 0 for not at all"),
            number("rank", &Settings::rank, {1, 64},
                   "Count of products of a shape in time and one in space that stand for each template"),
            choice("emit", &Settings::emit, emits, "What to put out; set it before linking"),
            text("noise-file", &Settings::noise_file,
                 "A .npy or text file with each channel's noise level, in the signal's unit, to use instead "
                 "of learning"),
        },
        calibration_properties<Settings>("A .npy file in which to save the noise levels, for noise-file"));
  }
};

const Registration<FilterOf<MatchElement>> match_element;

}  // namespace
}  // namespace dsp::gst
