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

  static constexpr About about{"dsptestsrc", "Test recording", "Source/Audio",
                               "Makes up a Neuropixels recording whose spikes are known"};

  static OptionTable<Settings> options() {
    const Choices waves{"Wave",
                        {
                            {Wave::spikes, "spikes", "Noise, and units that fire on neighbouring sites"},
                            {Wave::noise, "noise", "Offsets, common noise and independent noise"},
                            {Wave::sine, "sine", "400 counts at a thirtieth of the rate"},
                            {Wave::impulse, "impulse", "400 counts for one frame, ten times a second"},
                        }};
    return join<Settings>(
        {
            number("channels", &Settings::channels, {1, limits::channels}, "Channels in a frame"),
            number("rate", &Settings::rate_hz, {0, G_MAXINT}, "Sampling rate, in hertz"),
            number("duration", &Settings::duration_s, {0, 1e9}, "Length of the recording, in seconds"),
            choice("wave", &Settings::wave, waves, "What the channels hold"),
            number("seed", &Settings::seed, {0, 0x1p53}, "The same seed gives the same recording"),
            block_frames_option<Settings>(),
            progress_option<Settings>(),
            flag("is-live", &Settings::is_live, "Whether each block leaves when its last frame is due"),
            text("truth-file", &Settings::truth_file, "A CSV file in which to list the spikes"),
            overwrite_option<Settings>(),
        },
        lag_options<Settings>());
  }

  static OpenedSource open(const Settings& settings, const SourceContext& context) {
    const auto recording = std::make_shared<SyntheticRecording>(settings);
    auto source = std::make_unique<RecordingSource>(context, recording, Excerpt{});
    if (settings.truth_file.empty()) return {std::move(source)};
    const Destination truth{"truth-file", settings.truth_file, settings.overwrite, settings.own_files};
    truth.check();
    return {.source = std::move(source), .on_accepted = [=] { recording->write_truth(truth); }};
  }
};

const ElementRegistration<SourceOf<TestSourceElement>> test_source_element;

}  // namespace
}  // namespace dsp::gst
