#include "core/stages/clean/bad_channels.h"

#include "gst/base/filter.h"
#include "gst/base/shared_properties.h"

namespace dsp::gst {
namespace {

struct BadChannelsElement {
  using Op = BadChannels;
  using Settings = Op::Settings;
  static constexpr About about{"dspbadchannels", "Bad channels", "Filter/Analyzer/Audio",
                               "Finds dead, noisy and out-of-brain electrodes in an unfiltered signal by "
                               "IBL's method, marks them unusable and reports them"};
  static Properties<Settings> properties() {
    return join(
        {
            text("bad", &Settings::bad, "A list of channels to mark as bad, instead of learning"),
            text("outside", &Settings::outside,
                 "A list of channels to mark as outside the brain, instead of learning"),
            text("labels-file", &Settings::labels_file,
                 "A .npy or text file with a label for each channel, instead of learning: 0 good, 1 dead, 2 "
                 "noisy, 3 outside"),
            number("dead-below", &Settings::dead_below, {-1e6, 1e6},
                   "A channel is dead if its slope on the median, less that of the channels around it, is "
                   "below this"),
            number("noisy-above", &Settings::noisy_above, {-1e6, 1e6},
                   "A channel is noisy if its slope on the median, less that of the channels around it, is "
                   "above this"),
            number("density-above", &Settings::density_above, {0, 1e30},
                   "A channel is noisy if its density above 0.4 of the rate passes this, in square "
                   "microvolts per hertz; 0 for 0.02, or 1.4 up to a rate of 2600"),
            number("outside-below", &Settings::outside_below, {-1e6, 1e6},
                   "The top channels of a group are outside the brain as far as the high-passed slope around "
                   "them is below this"),
        },
        calibration_properties<Settings>("A .npy file in which to save the labels, for labels-file"));
  }
};

const Registration<FilterOf<BadChannelsElement>> bad_channels_element;

}  // namespace
}  // namespace dsp::gst
