// dsptestsrc: outputs a `SyntheticRecording`.
#include "core/engine/upstream/replay.h"
#include "core/io/live/recording_source.h"
#include "core/io/simulate/synthetic.h"
#include "gst/base/source_element.h"
#include "gst/base/source_options.h"

namespace dsp::gst {
namespace {

struct TestSourceElement {
  struct Settings : SourceSettings, SyntheticRecording::Settings {
    std::filesystem::path truth_file;
    bool overwrite = false;
    std::shared_ptr<OwnFiles> own_files;
  };

  static constexpr About about{
      "dsptestsrc", "Test recording", "Source/Audio",
      "Simulates a Neuropixels 1.0 recording with known spikes, or outputs a test signal"};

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
        }};
    return join<Settings>(
        {
            number("channels", &Settings::channels, {1, limits::channels}, "Number of channels to simulate"),
            number("rate", &Settings::rate_hz, {0, G_MAXINT}, "Sampling rate, in Hz"),
            number("duration", &Settings::duration_s, {0, 1e9}, "Length of the recording, in seconds"),
            choice("wave", &Settings::wave, waves, "Kind of signal to simulate"),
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
  }

  static OpenedSource open(const Settings& settings, const SourceContext& context) {
    auto recording = std::make_shared<SyntheticRecording>(settings);
    OpenedSource opened{
        .source = std::make_unique<RecordingSource>(context, recording, Excerpt{}),
        .replay = std::make_shared<Replay>(*recording, [recording] { return recording; }, "all")};
    if (settings.truth_file.empty()) return opened;
    const Destination truth{"truth-file", settings.truth_file, settings.overwrite, settings.own_files};
    truth.check();
    opened.on_accepted = [=] { recording->write_truth(truth); };
    return opened;
  }
};

const ElementRegistration<SourceOf<TestSourceElement>> test_source_element;

}  // namespace
}  // namespace dsp::gst
