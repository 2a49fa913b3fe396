#include "core/io/live/followed_source.h"
#include "gst/base/source_element.h"
#include "gst/base/source_options.h"

namespace dsp::gst {
namespace {

struct FileSourceElement {
  struct Settings : SourceSettings, OpenOptions {
    std::filesystem::path location;
    std::string select = "electrodes";
    double start_s = 0, stop_s = 0, margin_s = 0;
    bool follows = false;
    double timeout_s = Following{}.timeout_s;
  };

  static constexpr About about{
      "dspfilesrc", "Recording reader", "Source/File/Audio",
      "Reads a recording with its channel table: SpikeGLX, mtscomp, Open Ephys, EDF, "
      "BDF, NWB, Zarr, SpikeInterface, WAV, .npy or headerless"};

  static OptionTable<Settings> options() {
    const Choices layouts{"SampleLayout",
                          {{SampleLayout::interleaved, "interleaved", "Frame after frame"},
                           {SampleLayout::planar, "non-interleaved", "Channel after channel"}}};
    return join<Settings>(
        {
            text("location", &Settings::location, "The recording: its data file, its header or its folder"),
            text("stream-name", &Settings::stream_name,
                 "Which of the location's streams to read, such as imec0.ap; gst-dsp-info lists them"),
            text("select", &Settings::select,
                 "A list of the channels to read, such as electrodes, all or 0-95,100"),
            text("probe-file", &Settings::probe_file,
                 "The channels' positions and shanks: probeinterface's .json, Kilosort's .mat or .json, "
                 ".imro or "
                 ".csv"),
            number("start", &Settings::start_s, {0, 1e12},
                   "Where to begin, in seconds; frames keep their indices"),
            number("stop", &Settings::stop_s, {0, 1e12},
                   "Where to end, in seconds from the recording's start; 0 for its end"),
            number("margin", &Settings::margin_s, {0, 1e12},
                   "Time before start and after stop that is read and processed, but that dspfilesink and "
                   "dspeventsink leave out, in seconds"),
            flag("follow", &Settings::follows,
                 "Whether the recording is still being written, and is read as it grows"),
            number("timeout", &Settings::timeout_s, {0, 1e9},
                   "Time for which a followed recording may be absent at first, or stand still before it "
                   "counts as "
                   "ended, in seconds")
                .only_with("follow=true", [](const Settings& settings) { return settings.follows; }),
            flag("is-live", &Settings::is_live,
                 "Whether to replay at the true pace; with follow, whether to begin at the present end, "
                 "unless start "
                 "is set"),
            flag("fill-lost", &Settings::fills_lost,
                 "Whether frames that SpikeGLX marks as lost repeat the last good one, in place of zeros"),
            block_frames_option<Settings>(),
            progress_option<Settings>(),
            number("channels", &Settings::channels, {0, limits::channels},
                   "Channels in a frame of a headerless file"),
            number("rate", &Settings::rate_hz, {0, G_MAXINT},
                   "Sampling rate of a file that states none, in hertz"),
            choice("format", &Settings::format, sample_format_choices(),
                   "The type of a headerless file's samples"),
            choice("layout", &Settings::layout, layouts, "The order of a headerless file's samples"),
            number("gain", &Settings::gain, {-1e30, 1e30},
                   "Microvolts per count of a file that states none; unless set, a WAV "
                   "file has full scale at 1")
                .reads_as(1),
            number("zero", &Settings::zero, {-1e30, 1e30},
                   "The count that means 0 in a file that states no gain; unless set, mid-range if unsigned"),
            number("header-bytes", &Settings::header_bytes, {0, 0x1p53},
                   "Bytes to skip at the start of a headerless file"),
        },
        lag_options<Settings>());
  }

  static FrameSpan chosen_range(const Settings& settings, const Recording& recording) {
    const Rate rate = recording.signal().rate;
    const FrameSpan range{rate.frames(settings.start_s),
                          settings.stop_s > 0 ? rate.frames(settings.stop_s) : INT64_MAX};
    if (settings.start_s > 0 && !settings.follows && range.first >= recording.frames()) {
      fail(ErrorCode::settings, "start={} is not before the recording's end at {} s", settings.start_s,
           rate.seconds(recording.frames()));
    }
    if (range.end <= range.first) {
      fail(ErrorCode::settings, "stop={} is not a frame or more after start={}", settings.stop_s,
           settings.start_s);
    }
    return range;
  }

  static OpenedSource open(const Settings& settings, const SourceContext& context) {
    const Following following{settings.location, settings, settings.timeout_s};
    const std::shared_ptr<const Recording> recording =
        settings.follows ? await_recording(following, context.logger)
                         : open_recording(settings.location, settings, context.logger);
    OpenedSource opened;
    Excerpt excerpt{settings.select, chosen_range(settings, *recording)};
    if (const std::int64_t margin = recording->signal().rate.frames(settings.margin_s); margin > 0) {
      opened.wanted = excerpt.frames;
      excerpt.frames.first -= std::min(margin, excerpt.frames.first);
      excerpt.frames.end += std::min(margin, INT64_MAX - excerpt.frames.end);
    }
    if (settings.follows) {
      if (settings.is_live && settings.start_s == 0) excerpt.frames.first = recording->frames();
      if (excerpt.frames.first >= excerpt.frames.end)
        fail(ErrorCode::settings, "stop={} has passed already; set start to read from before the present end",
             settings.stop_s);
      opened.source = follow(context, following, recording, excerpt);
      return opened;
    }
    if (recording->frames() == 0)
      context.logger.warn(fmt::format("location={} holds no frames", settings.location.string()));
    opened.source = std::make_unique<RecordingSource>(context, recording, excerpt);
    return opened;
  }
};

const ElementRegistration<SourceOf<FileSourceElement>> file_source_element;

}  // namespace
}  // namespace dsp::gst
