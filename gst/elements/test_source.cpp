// dsptestsrc: outputs a `SyntheticRecording`.
#include "core/engine/upstream/replay.h"
#include "core/io/formats/spikeinterface/motion_folder.h"
#include "core/io/live/recording_source.h"
#include "core/io/simulate/synthetic.h"
#include "core/run/source_options.h"
#include "gst/base/source_element.h"

namespace dsp::gst {
namespace {

struct TestSourceElement {
  struct Settings : SourceSettings, SyntheticRecording::Settings, TissueSettings {
    std::filesystem::path truth_file, drift_file;
    bool overwrite = false;
    std::shared_ptr<OwnFiles> own_files;
  };

  static constexpr About about{"dsptestsrc", "Test recording", "Source/Audio",
                               "Simulates a recording with known spikes and drift, or outputs a test signal"};

  static OptionTable<Settings> options() {
    const Choices waves{
        "Wave",
        {
            {Wave::spikes, "spikes", "The signal of wave=noise, plus units that fire on neighbouring sites"},
            {Wave::noise, "noise",
             "An offset for each channel, noise common to all channels, and independent noise"},
            {Wave::sine, "sine",
             "A sine at a thirtieth of the sampling rate, with an amplitude of 400 counts"},
            {Wave::impulse, "impulse", "An impulse of 400 counts and one frame, ten times a second"},
            {Wave::cells, "cells",
             "The signal of wave=noise, plus coloured noise and lifelike cells, for testing spike sorters"},
        }};
    const Choices probes{
        "ProbeLayout",
        {{ProbeLayout::neuropixels_1, "neuropixels-1",
          "Neuropixels 1.0: staggered pairs of sites, every 20 micrometres"},
         {ProbeLayout::neuropixels_2, "neuropixels-2",
          "Neuropixels 2.0, with a quarter of the channels on each of four shanks"},
         {ProbeLayout::neuropixels_ultra, "neuropixels-ultra",
          "Neuropixels Ultra: eight columns of sites, 6 micrometres apart"},
         {ProbeLayout::linear, "linear", "One column of sites, 25 micrometres apart"},
         {ProbeLayout::tetrodes, "tetrodes", "Groups of four wires in a square of 20 micrometres"},
         {ProbeLayout::utah, "utah", "A Utah array: rows of ten electrodes, 400 micrometres apart"}}};
    const OptionTable<Settings> general = join<Settings>(
        {
            number("channels", &Settings::channels, {1, limits::channels}, "Number of channels to simulate"),
            number("rate", &Settings::rate_hz, {0, G_MAXINT}, "Sampling rate, in Hz"),
            number("duration", &Settings::duration_s, {0, 1e9}, "Length of the recording, in seconds"),
            choice("wave", &Settings::wave, waves, "Kind of signal to simulate"),
            choice("probe", &Settings::probe, probes, "Layout of the simulated electrodes"),
            number("seed", &Settings::seed, {0, 0x1p53},
                   "Seed of the random numbers. The same seed gives the same recording"),
            block_frames_option<Settings>(),
            progress_option<Settings>(),
            flag("is-live", &Settings::is_live,
                 "Whether to output the signal in real time, as a live stream, instead of "
                 "as fast as possible"),
            text("truth-file", &Settings::truth_file,
                 "A CSV file in which to save the simulated spikes, as ground truth"),
            overwrite_option<Settings>(),
        },
        lag_options<Settings>());
    return join<Settings>(general, tissue_options());
  }

  static OptionTable<Settings> tissue_options() {
    OptionTable<Settings> table{
        number(
            "units", &Settings::units, {0, 20000},
            "Number of cells near the electrodes, whose spikes are in the truth-file. If it is not set, it "
            "suits the probe: one for each channel of Neuropixels 1.0"),
        number(
            "far-cells", &Settings::far_cells, {0, 20},
            "Number of distant cells, whose small spikes are part of the noise, as a multiple of the probe's "
            "usual number of units"),
        number("bursting", &Settings::bursting, {0, 1},
               "Share of the cells that fire bursts, in which the spikes shrink"),
        number("positive", &Settings::positive, {0, 1}, "Share of the cells whose spikes are positive"),
        flag("between-frames", &Settings::between_frames,
             "Whether cells fire at any moment, and not only on whole frames"),
        number("coloured-noise", &Settings::coloured_noise_uv, {0, 1000},
               "Standard deviation of noise whose power falls with frequency, and which neighbouring sites "
               "share in part, in microvolts"),
        number("drift", &Settings::drift_um, {0, 1000},
               "How far the cells move to either side along the shank, as a sine, in micrometres"),
        number("drift-period", &Settings::drift_period_s, {1e-3, 1e9}, "Period of that sine, in seconds"),
        number(
            "jump", &Settings::jump_um, {0, 1000},
            "Size of the cells' sudden jumps along the shank, which go up and down in turn, in micrometres"),
        number("jump-interval", &Settings::jump_interval_s, {1e-3, 1e9},
               "Mean time between two jumps, in seconds"),
        number(
            "drift-gradient", &Settings::drift_gradient, {0, 2},
            "Share of the drift and the jumps that is lost from the lowest site to the highest. With 0, the "
            "motion is rigid"),
        text("drift-file", &Settings::drift_file,
             "A folder in which to save the true drift, in the form of dspmotion's motion-file")};
    for (BoundOption<Settings>& option : table)
      option =
          std::move(option).only_with("wave=cells", [](const auto& set) { return set.wave == Wave::cells; });
    return table;
  }

  static OpenedSource open(const Settings& settings, const SourceContext& context) {
    auto recording = std::make_shared<SyntheticRecording>(settings, settings);
    OpenedSource opened{
        .source = std::make_unique<RecordingSource>(context, recording, Excerpt{}),
        .replay = std::make_shared<Replay>(*recording, [recording] { return recording; }, "all")};
    const Destination truth{"truth-file", settings.truth_file, settings.overwrite, settings.own_files},
        drift{"drift-file", settings.drift_file, settings.overwrite, settings.own_files};
    if (!truth.path.empty()) truth.check();
    if (!drift.path.empty()) check_motion_destination(drift);
    opened.on_accepted = [=, duration_s = settings.duration_s] {
      if (!truth.path.empty()) recording->write_truth(truth);
      if (!drift.path.empty())
        save_motions(drift, std::array{ShankMotion{recording->drift().sampled(duration_s)}});
    };
    return opened;
  }
};

const ElementRegistration<SourceOf<TestSourceElement>> test_source_element;

}  // namespace
}  // namespace dsp::gst
