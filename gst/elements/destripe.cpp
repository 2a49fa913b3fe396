#include "core/stages/clean/destripe.h"

#include "gst/base/filter.h"
#include "gst/base/shared_properties.h"

namespace dsp::gst {
namespace {

struct DestripeElement {
  using Op = Destripe;
  using Settings = Op::Settings;
  static constexpr About about{"dspdestripe", "Spatial high-pass", "Filter/Effect/Audio",
                               "Removes what varies slowly along each group's usable electrodes, under an "
                               "automatic gain: IBL's k-filter"};
  static Properties<Settings> properties() {
    return {
        number("corner", &Settings::corner, {0, 1},
               "Corner of the high-pass, as a fraction of half a cycle a channel"),
        number("order", &Settings::order, {1, 8}, "Order of the Butterworth high-pass, which runs both ways"),
        number("padding", &Settings::padding, {0, limits::channels},
               "Count of channels that are mirrored on at each end of a group"),
        number("window", &Settings::window_s, {0, 1e6},
               "Length of the Hann window that smooths each channel's size, in seconds; 0 for no automatic "
               "gain"),
        number("epsilon", &Settings::epsilon, {1e-30, 1e30},
               "Least size that a channel is divided by, in the signal's unit"),
    };
  }
};

const Registration<FilterOf<DestripeElement>> destripe_element;

}  // namespace
}  // namespace dsp::gst
