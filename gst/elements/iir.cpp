#include "core/ops/iir.h"

#include "gst/elements/base/filter.h"
#include "gst/elements/base/shared_properties.h"

namespace dsp::gst {
namespace {

struct IirElement {
  using Op = Iir;
  using Settings = Op::Settings;
  static constexpr About about{"dspiir", "IIR filter", "Filter/Effect/Audio",
                               "Filters each channel with a Butterworth high-pass, low-pass or band-pass"};
  static Properties<Settings> properties() {
    const GType initials = enumeration(
        "GstDspInitial", {{Op::Initial::steady, "steady", "As if the first frame had always been there"},
                          {Op::Initial::rest, "rest", "As if zeros had come before"}});
    return {
        number("highpass", &Settings::highpass_hz, {0, 1e9},
               "Corner below which the signal is removed, in hertz; 0 for none")
            .changeable(When::playing),
        number("lowpass", &Settings::lowpass_hz, {0, 1e9},
               "Corner above which the signal is removed, in hertz; 0 for none. With highpass, the design is "
               "a band-pass")
            .changeable(When::playing),
        number("order", &Settings::order, {1, limits::iir_order},
               "Order of the filter as in SciPy's butter: each edge falls by 6 dB an octave for each"),
        flag("zero-phase", &Settings::zero_phase,
             "Whether to filter forward and backward, like SciPy's sosfiltfilt; this looks ahead, and so "
             "adds latency"),
        choice("initial", &Settings::initial, initials,
               "How a causal filter starts, also after a gap or a seek"),
    };
  }
};

const Registration<FilterOf<IirElement>> iir_element;

}  // namespace
}  // namespace dsp::gst
