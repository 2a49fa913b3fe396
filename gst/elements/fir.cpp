#include "core/stages/filter/fir.h"

#include "gst/base/filter.h"
#include "gst/base/shared_properties.h"

namespace dsp::gst {
namespace {

struct FirElement {
  using Op = Fir;
  using Settings = Op::Settings;
  static constexpr About about{
      "dspfir", "FIR filter", "Filter/Effect/Audio",
      "Convolves each channel with a windowed sinc, a Gaussian or given taps; those set together cascade"};
  static Properties<Settings> properties() {
    return join(
        corner_properties<Settings>(),
        join(
            {
                number("taps", &Settings::taps, {0, limits::fir_taps},
                       "Count of taps of a windowed sinc, as in SciPy's firwin; 0 for transitions a quarter "
                       "as wide as their corner, or 2 Hz")
                    .only_with("highpass, lowpass or bandstop",
                               [](const auto& set) {
                                 return set.highpass_hz > 0 || set.lowpass_hz > 0 || !set.bandstop.empty();
                               }),
                number("butterworth", &Settings::butterworth, {0, limits::iir_order},
                       "Order of the analog Butterworth filters whose gain highpass and lowpass take, as in "
                       "CatGT; 0 for a windowed sinc")
                    .only_with("highpass or lowpass",
                               [](const auto& set) { return set.highpass_hz > 0 || set.lowpass_hz > 0; }),
                number(
                    "gaussian", &Settings::gaussian_s, {0, 1e9},
                    "Standard deviation of a smoothing Gaussian, cut at 4 of them, in seconds; 0 for none"),
                text("taps-file", &Settings::taps_file,
                     "A .npy or text file of taps: one filter for all channels, or a row for each"),
                flag("zero-phase", &Settings::zero_phase,
                     "Whether to centre the filter on each frame; this looks ahead by half its length"),
                edge_property<Settings>(
                    "What lies beyond a start, an end or a gap; unless set, reflect with gaussian"),
            },
            taper_properties<Settings>()));
  }
};

const Registration<FilterOf<FirElement>> fir_element;

}  // namespace
}  // namespace dsp::gst
