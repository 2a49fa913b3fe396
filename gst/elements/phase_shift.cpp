#include "core/ops/phase_shift.h"

#include "gst/elements/base/filter.h"
#include "gst/elements/base/shared_properties.h"

namespace dsp::gst {
namespace {

struct PhaseShiftElement {
  using Op = PhaseShift;
  using Settings = Op::Settings;
  static constexpr About about{
      "dspphaseshift", "ADC phase shift", "Filter/Effect/Audio",
      "Aligns channels that an ADC sampled one after another, by the delays in the channel table"};
  static Properties<Settings> properties() {
    return {number(
        "taps", &Settings::taps, {2, limits::fir_taps},
        "Length of the windowed sinc, an even count of frames; 24 are within 1e-3 up to 0.4 of the rate")};
  }
};

const Registration<FilterOf<PhaseShiftElement>> phase_shift_element;

}  // namespace
}  // namespace dsp::gst
