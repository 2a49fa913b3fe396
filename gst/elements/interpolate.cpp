#include "core/stages/spatial/mix.h"

#include "gst/base/filter.h"
#include "gst/base/shared_properties.h"

namespace dsp::gst {
namespace {

struct InterpolateElement {
  using Op = Interpolate;
  using Settings = Op::Settings;
  static constexpr About about{"dspinterpolate", "Channel interpolation", "Filter/Effect/Audio",
                               "Rebuilds unusable electrodes within the brain from those around them, with "
                               "IBL's weights, and makes them usable"};
  static Properties<Settings> properties() {
    return {
        number("distance", &Settings::scale_um, {1e-3, 1e9},
               "Distance at which a neighbour's weight has fallen to 1/e, in micrometres"),
        number("exponent", &Settings::exponent, {0, 100},
               "Power of a neighbour's relative distance with which weights fall"),
    };
  }
};

const Registration<FilterOf<InterpolateElement>> interpolate_element;

}  // namespace
}  // namespace dsp::gst
