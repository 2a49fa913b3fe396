// dspchannels: edits the channel table. `amend` runs before the samples are converted to physical units, so
// new gains take effect there, and the op itself passes blocks through.
//
// A new table would restart the stages downstream. So a channel that becomes unusable while the stream plays
// gets a label for that time instead, as from dspbadchannels.
#include <algorithm>

#include "core/base/limits.h"
#include "core/engine/stage.h"
#include "core/io/probes/relabel.h"
#include "core/signal/channel_choice.h"

namespace dsp {
namespace {

class Channels final : public Op {
 public:
  using Settings = Labels;

  static void amend(ChannelTable& stored, const Settings& settings, const Logger& logger) {
    relabel(stored, settings, logger);
  }

  Channels(const OpContext& context, const Settings& settings)
      : Op(context), in_table_(choose_channels("unusable", settings.unusable, input().table)) {}

  /// Applies a new `unusable`.
  void update(const Settings& settings);
  void process(const Block& block, Output& output) override;

 private:
  /// The channels that `unusable` named at the start, and those that it has named since.
  std::vector<std::size_t> in_table_, labelled_;
  /// Those whose label ends with the next block. One such fault at the start of a live stream has the stages
  /// downstream keep track of offsets, which they need to leave a channel out without a step.
  std::vector<std::size_t> released_ = std::vector<std::size_t>(context().is_live ? 1 : 0);
};

void Channels::update(const Settings& settings) {
  std::vector<std::size_t> wanted = choose_channels("unusable", settings.unusable, input().table);
  std::ranges::sort(wanted);
  for (const std::size_t channel : in_table_) {
    if (std::ranges::binary_search(wanted, channel)) continue;
    fail(
        ErrorCode::settings,
        "{} has been unusable from the start, so nothing has been learned of it and it must stay in unusable",
        input().table[channel].name);
  }
  std::erase_if(wanted, [&](std::size_t channel) { return !input().table[channel].usable; });
  std::ranges::set_difference(labelled_, wanted, std::back_inserter(released_));
  labelled_ = std::move(wanted);
}

void Channels::process(const Block& block, Output& output) {
  const double first_s = input().rate.seconds(block.first_frame),
               last_s = input().rate.seconds(block.end_frame()) + Fault::reminder_s;
  Faults labels{block.channels};
  for (const std::size_t channel : std::exchange(released_, {}))
    labels.list.push_back({Fault::Kind::good, static_cast<std::int32_t>(channel), first_s, first_s});
  for (const std::size_t channel : labelled_)
    labels.list.push_back({Fault::Kind::bad, static_cast<std::int32_t>(channel), first_s, last_s});
  if (!labels.list.empty()) output.note(labels);
  output.put(block);
}

OptionTable<Channels::Settings> channels_options() {
  using Settings = Channels::Settings;
  return {
      text("names", &Settings::names,
           "One name for each channel, such as Fp1,Fp2,Cz. The other properties of this element can "
           "use the new names"),
      text("names-file", &Settings::names_file,
           "A text file with one channel name on each line, or a table with a column headed name, to use "
           "instead of names"),
      text("electrodes", &Settings::electrodes, "Channels to treat as electrodes, such as 0-31"),
      text("analog", &Settings::analog,
           "Channels to treat as analog inputs, such as 32,33. They are filtered, but left out of "
           "referencing and spike detection"),
      text("digital", &Settings::digital,
           "Channels to treat as digital words, such as a sync channel. Their integers "
           "pass through filters unchanged"),
      text("unusable", &Settings::unusable,
           "Channels to mark as unusable, such as 3,17. They stay in the signal, but are left out of "
           "estimates such as a common median, and give no events")
          .changeable(When::playing),
      text("probe-file", &Settings::probe_file,
           "A file with the electrodes' positions and shanks: probeinterface's .json, Kilosort's .mat or "
           ".json, .imro, .prb, Phy's channel_positions.npy or .csv"),
      number("group-size", &Settings::group_size, {0, limits::channels},
             "Divides the electrodes, in order, into groups of this many, such as 4 for tetrodes. With 0, "
             "the groups stay as they are"),
      number("gain", &Settings::gain, {-1e30, 1e30},
             "Gain of all electrodes, in microvolts per count of the samples as they reach this element. If "
             "it is not set, the gains stay as they are"),
      text("gains", &Settings::gains,
           "One gain for each channel, in physical units per count, as a list to use instead of gain"),
      array("gains-file", &Settings::gains_file,
            "A .npy or text file with one gain for each channel, to use instead of gains"),
  };
}

Stage<Channels> describe_channels() {
  return {{.name = "dspchannels",
           .title = "Channel table",
           .category = StageSummary::Category::converter,
           .summary = "Sets the channels' names, kinds, positions, groups and gains, and marks channels as "
                      "unusable. Whatever you do not set stays as it is. Put it directly after the source",
           .usage = "unusable=0",
           .examples = {{"group-size=1 gain=2"}}},
          channels_options()};
}

const Registration<describe_channels> channels_registration;

}  // namespace
}  // namespace dsp
