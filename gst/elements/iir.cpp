#include "core/stages/filter/iir.h"

#include "gst/base/filter.h"
#include "gst/base/shared_properties.h"

namespace dsp::gst {
namespace {

struct IirElement {
  using Op = Iir;
  using Settings = Op::Settings;
  static constexpr About about{
      "dspiir", "IIR filter", "Filter/Effect/Audio",
      "Filters each channel with a classical design, notches or given sections; those set together cascade"};
  static Properties<Settings> properties() {
    const GType initials = enumeration(
        "GstDspInitial", {{Op::Initial::steady, "steady", "As if the first frame had always been there"},
                          {Op::Initial::rest, "rest", "As if zeros had come before"}});
    const GType families =
        enumeration("GstDspDesign",
                    {{Family::butter, "butter", "Butterworth: flat; -3 dB at a corner"},
                     {Family::cheby1, "cheby1", "Chebyshev I: a corner is where the ripple ends"},
                     {Family::cheby2, "cheby2", "Chebyshev II: a corner is where the attenuation is reached"},
                     {Family::ellip, "ellip", "Elliptic: steepest; a corner is where the ripple ends"},
                     {Family::bessel, "bessel", "Bessel: keeps shapes; normalised by phase"}});
    return join(
        corner_properties<Settings>(),
        Properties<Settings>{
            choice("design", &Settings::family, families,
                   "The family of highpass, lowpass and bandstop, as in SciPy's iirfilter"),
            number("order", &Settings::order, {1, limits::iir_order},
                   "Order of the design as in SciPy: a band has twice as many poles"),
            number("ripple", &Settings::ripple_db, {0, 100},
                   "Ripple of the pass band of cheby1 and ellip, in decibels")
                .only_with("design=cheby1 or ellip",
                           [](const auto& set) {
                             return set.family == Family::cheby1 || set.family == Family::ellip;
                           }),
            number("attenuation", &Settings::attenuation_db, {0, 300},
                   "Least attenuation in the stop band of cheby2 and ellip, in decibels")
                .only_with("design=cheby2 or ellip",
                           [](const auto& set) {
                             return set.family == Family::cheby2 || set.family == Family::ellip;
                           }),
            number("notch", &Settings::notch_hz, {0, 1e9},
                   "Frequency to remove, like SciPy's iirnotch, in hertz; 0 for none")
                .changeable(When::playing),
            number("q", &Settings::quality, {0, 1e9}, "A notch's frequency over its width at -3 dB")
                .only_with("notch", [](const auto& set) { return set.notch_hz > 0; }),
            number("harmonics", &Settings::harmonics, {1, limits::iir_order},
                   "Count of multiples of notch to remove, itself included, as far as they lie below half "
                   "the rate")
                .only_with("notch", [](const auto& set) { return set.notch_hz > 0; }),
            text("sos-file", &Settings::sos_file,
                 "A .npy or text file of second-order sections, a row of b0 b1 b2 a0 a1 a2 for each"),
            flag("zero-phase", &Settings::zero_phase,
                 "Whether to filter forward and backward, like SciPy's sosfiltfilt; this looks ahead, and so "
                 "adds latency"),
            choice("initial", &Settings::initial, initials,
                   "How a causal filter starts, also after a gap or a seek")
                .only_with("zero-phase=false", [](const auto& set) { return !set.zero_phase; }),
        });
  }
};

const Registration<FilterOf<IirElement>> iir_element;

}  // namespace
}  // namespace dsp::gst
