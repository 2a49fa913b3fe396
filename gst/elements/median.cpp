#include "core/stages/filter/median.h"

#include "gst/base/filter.h"
#include "gst/base/shared_properties.h"

namespace dsp::gst {
namespace {

struct RunningMedianElement {
  using Op = Median;
  using Settings = Op::Settings;
  static constexpr About about{
      "dspmedian", "Running median", "Filter/Effect/Audio",
      "Replaces each sample by the median of those around it in time, or subtracts that as a baseline"};
  static Properties<Settings> properties() {
    return {
        number("width-frames", &Settings::width_frames, {1, Op::widest},
               "Length of the window, an odd count of frames"),
        flag("subtract", &Settings::subtract, "Whether to put out the signal less its median"),
        edge_property<Settings>(),
    };
  }
};

const Registration<FilterOf<RunningMedianElement>> median_element;

}  // namespace
}  // namespace dsp::gst
