// Passes blocks on as they are, and corrects their channel table by what the user says.
#include "core/base/limits.h"
#include "core/engine/stage.h"
#include "core/io/probes/relabel.h"

namespace dsp {
namespace {

class Channels final : public Op {
 public:
  using Settings = Labels;

  static void amend(ChannelTable& stored, const Settings& settings, const Logger& logger) {
    relabel(stored, settings, logger);
  }

  Channels(const OpContext& context, const Settings& /*settings*/) : Op(context) {}
  void process(const Block& block, Output& output) override { output.put(block); }
};

OptionTable<Channels::Settings> channels_options() {
  using Settings = Channels::Settings;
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
      array("gains-file", &Settings::gains_file, "A .npy or text file in place of gains"),
  };
}

Stage<Channels> describe_channels() {
  return {{.name = "dspchannels",
           .title = "Channel table",
           .category = StageSummary::Category::converter,
           .summary = "Says what a stream's channels are: names, kinds, positions, groups and gains. What is "
                      "not set stays",
           .usage = "unusable=0",
           .examples = {{"group-size=1 gain=2"}}},
          channels_options()};
}

const Registration<describe_channels> channels_registration;

}  // namespace
}  // namespace dsp
