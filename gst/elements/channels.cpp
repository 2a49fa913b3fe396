#include "core/io/probes/relabel.h"
#include "gst/base/filter.h"

namespace dsp::gst {
namespace {

struct ChannelsElement {
  using Op = Unchanged;
  using Settings = Labels;
  static constexpr About about{
      "dspchannels", "Channel table", "Filter/Converter/Audio",
      "Says what a stream's channels are: names, kinds, positions, groups and gains. What is not set stays"};
  static Properties<Settings> properties() {
    return {
        text("names", &Settings::names,
             "A name for each channel, such as Fp1,Fp2,Cz; this element's lists of channels may use them"),
        text("names-file", &Settings::names_file, "A text file in place of names, with one on each line"),
        text("electrodes", &Settings::electrodes, "A list of channels that are electrodes"),
        text("analog", &Settings::analog, "A list of channels that are analog inputs"),
        text("digital", &Settings::digital, "A list of channels whose counts are digital words"),
        text("unusable", &Settings::unusable, "A list of channels that enter no estimate and fire no event"),
        text("probe-file", &Settings::probe_file,
             "A file with the channels' positions and shanks, as for dspfilesrc"),
        number("group-size", &Settings::group_size, {0, limits::channels},
               "Count of consecutive electrodes in each group, such as 4 for tetrodes; 0 keeps the groups"),
        number("gain", &Settings::gain, {-1e30, 1e30},
               "Microvolts per count of the electrodes, for the samples as they arrive here"),
        text("gains", &Settings::gains, "In place of gain, a list with the units per count of each channel"),
        text("gains-file", &Settings::gains_file, "A .npy or text file in place of gains"),
    };
  }
  static void amend(ChannelTable& table, const Settings& settings, const Logger& logger) {
    relabel(table, settings, logger);
  }
};

const Registration<FilterOf<ChannelsElement>> channels_element;

}  // namespace
}  // namespace dsp::gst
