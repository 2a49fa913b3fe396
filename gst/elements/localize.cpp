#include "core/stages/detect/localize.h"

#include "gst/base/filter.h"
#include "gst/base/shared_properties.h"

namespace dsp::gst {
namespace {

struct LocalizeElement {
  using Op = Localize;
  using Settings = Op::Settings;
  static constexpr MediaType output = MediaType::events;
  static constexpr MediaType input = MediaType::events;
  static constexpr About about{
      "dsplocalize", "Spike positions", "Filter/Analyzer/Audio",
      "Adds x and y, in micrometres, to events with waveforms: the centre of mass of their sites"};
  static Properties<Settings> properties() {
    const GType weights = enumeration(
        "GstDspSiteWeight", {{Op::Weight::peak_to_peak, "peak-to-peak", "The waveform's most less its least"},
                             {Op::Weight::energy, "energy", "The root of its summed squares"}});
    return {choice("weight", &Settings::weight, weights, "What each site weighs")};
  }
};

const Registration<FilterOf<LocalizeElement>> localize_element;

}  // namespace
}  // namespace dsp::gst
