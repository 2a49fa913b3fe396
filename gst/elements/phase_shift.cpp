#include "core/stages/filter/phase_shift.h"

#include "gst/base/filter.h"
#include "gst/base/shared_properties.h"

namespace dsp::gst {
namespace {

struct PhaseShiftElement {
  using Op = PhaseShift;
  using Settings = Op::Settings;
  static constexpr About about{"dspphaseshift", "Fractional delays", "Filter/Effect/Audio",
                               "Aligns channels that an ADC sampled one after another, by the delays in the "
                               "channel table; or delays each by a time of its own"};
  static Properties<Settings> properties() {
    return {
        number(
            "taps", &Settings::taps, {2, limits::fir_taps},
            "Length of the windowed sinc, an even count of frames; 24 are within 1e-3 up to 0.4 of the rate"),
        text("delays", &Settings::delays,
             "Further delays, in seconds: one for all channels, or a list with one for each; below 0 they "
             "add latency")
            .changeable(When::playing),
        text("delays-file", &Settings::delays_file,
             "A .npy or text file with a further delay for each channel, in seconds")
            .changeable(When::playing),
    };
  }
};

const Registration<FilterOf<PhaseShiftElement>> phase_shift_element;

}  // namespace
}  // namespace dsp::gst
