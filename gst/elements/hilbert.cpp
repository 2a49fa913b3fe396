#include "core/stages/filter/hilbert.h"

#include "gst/base/filter.h"
#include "gst/base/shared_properties.h"

namespace dsp::gst {
namespace {

struct HilbertElement {
  using Op = Hilbert;
  using Settings = Op::Settings;
  static constexpr About about{
      "dsphilbert", "Envelope and phase", "Filter/Analyzer/Audio",
      "Gives the envelope or the phase of a band, with as little latency as is asked for"};
  static Properties<Settings> properties() {
    const GType measures =
        enumeration("GstDspAnalyticMeasure",
                    {{Op::Measure::envelope, "envelope", "The amplitude, in the signal's unit"},
                     {Op::Measure::phase, "phase", "In degrees from -180 to 180, with 0 at the peak"}});
    return {
        number("highpass", &Settings::highpass_hz, {0, 1e9}, "Lower edge of the band, in hertz"),
        number("lowpass", &Settings::lowpass_hz, {0, 1e9}, "Upper edge of the band, in hertz"),
        choice("measure", &Settings::measure, measures, "What to put out of the band"),
        number("latency", &Settings::latency_s, {-1, 1e6},
               "How far to look ahead, in seconds; 0 predicts the present, and -1 takes what keeps the error "
               "within 1%"),
    };
  }
};

const Registration<FilterOf<HilbertElement>> hilbert_element;

}  // namespace
}  // namespace dsp::gst
