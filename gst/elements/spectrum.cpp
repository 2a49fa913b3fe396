#include "core/stages/measure/spectrum.h"

#include "gst/base/filter.h"
#include "gst/base/shared_properties.h"

namespace dsp::gst {
namespace {

struct SpectraElement {
  using Op = Spectrum;
  using Settings = Op::Settings;
  static constexpr Changes changes{.channels = true, .rate = true};
  static constexpr About about{"dspspectrum", "Spectra and band power", "Filter/Analyzer/Audio",
                               "Gives each window's spectrum, or its power in bands, as a signal: channel by "
                               "channel, named like C3:alpha"};
  static Properties<Settings> properties() {
    const GType measures = enumeration(
        "GstDspSpectrumMeasure",
        {{Op::Measure::density, "density", "Power per hertz, as in SciPy's welch"},
         {Op::Measure::power, "power", "The power of a tone at that bin: welch's scaling=spectrum"},
         {Op::Measure::magnitude, "magnitude", "The absolute value of SciPy's stft"}});
    return join(window_properties<Settings>(),
                join(
                    {
                        number("segment", &Settings::segment_s, {0, 1e9},
                               "Length of the segments whose spectra are averaged within a window, in "
                               "seconds; 0 for the whole window"),
                        number("overlap", &Settings::overlap, {0, 1}, "Fraction by which segments overlap")
                            .only_with("segment", [](const auto& set) { return set.segment_s > 0; }),
                        flag("detrend", &Settings::detrend, "Whether each segment loses its mean"),
                        choice("measure", &Settings::measure, measures, "What each bin gives"),
                        text("bands", &Settings::bands,
                             "Bands whose power to give in place of bins, each up to before its upper edge, "
                             "in hertz: alpha:8-12,beta:12-30. The names delta (1-4), theta (4-8), alpha "
                             "(8-13), beta (13-30) and gamma (30-80) need no edges"),
                        number("min-frequency", &Settings::min_frequency_hz, {0, 1e9},
                               "Frequency below which bins are left out, in hertz"),
                        number("max-frequency", &Settings::max_frequency_hz, {0, 1e9},
                               "Frequency above which bins are left out, in hertz; 0 for half the rate"),
                    },
                    taper_properties<Settings>()));
  }
};

const Registration<FilterOf<SpectraElement>> spectrum_element;

}  // namespace
}  // namespace dsp::gst
