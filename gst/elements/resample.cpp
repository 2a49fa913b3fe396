#include "core/stages/filter/resample.h"

#include "core/design/filter/resampling.h"
#include "gst/base/filter.h"
#include "gst/base/shared_properties.h"

namespace dsp::gst {
namespace {

struct ResampleElement {
  using Op = Resample;
  using Settings = Op::Settings;
  static constexpr Changes changes{.rate = true};
  static constexpr About about{"dspresample", "Resampler", "Filter/Converter/Audio",
                               "Changes the rate by a fraction, like SciPy's resample_poly; without a "
                               "property, to the rate that the next caps ask for"};
  static Properties<Settings> properties() {
    return {
        number("rate", &Settings::rate_hz, {0, G_MAXINT},
               "The rate wanted, in hertz: exactly if up is then at most 1000, else by the simplest fraction "
               "within 0.01%"),
        number("up", &Settings::up, {0, max_ratio_part}, "Factor by which the rate rises; 0 for 1"),
        number("down", &Settings::down, {0, max_ratio_part}, "Factor by which the rate falls; 0 for 1"),
        flag("anti-alias", &Settings::anti_alias,
             "Whether to filter; otherwise each output is the last input that is not later"),
        text("taps-file", &Settings::taps_file,
             "A .npy or text file with a low-pass of gain 1, at up times the input's rate, in place of a "
             "Kaiser-windowed sinc"),
        edge_property<Settings>(),
    };
  }
};

const Registration<FilterOf<ResampleElement>> resample_element;

}  // namespace
}  // namespace dsp::gst
