#include "core/run/file_source.h"

#include "core/engine/upstream/replay.h"
#include "core/io/metadata.h"
#include "core/run/source_options.h"
#include "core/signal/losses.h"

namespace dsp {
namespace {

FrameSpan chosen_range(const FileSettings& settings, const Recording& recording) {
  const Rate rate = recording.signal().rate;
  const FrameSpan range = frames_between(settings.start_s, settings.stop_s, rate);
  if (settings.start_s > 0 && !settings.follows && range.first >= recording.frames()) {
    fail(ErrorCode::settings, "start={} is not before the recording's end at {} s", settings.start_s,
         rate.seconds(recording.frames()));
  }
  return range;
}

}  // namespace

OptionTable<FileSettings> file_options() {
  using Settings = FileSettings;
  const Choices layouts{"SampleLayout",
                        {{SampleLayout::interleaved, "interleaved",
                          "All channels of the first frame, then of the second, and so on"},
                         {SampleLayout::planar, "non-interleaved",
                          "All samples of the first channel, then of the second, and so on"}}};
  return {
      text("location", &Settings::location,
           "The recording to read: its data file, its header file or its folder"),
      text("stream-name", &Settings::stream_name,
           "Which stream to read if the recording has several, such as "
           "imec0.ap. gst-dsp-info lists them"),
      text("gates", &Settings::gates,
           "Which gates of a SpikeGLX run to read, such as 0 or 0-2,5. By default all. Frame 0 is the first "
           "frame of the first file that is read"),
      text("triggers", &Settings::triggers,
           "Which triggers of each of those gates to read, such as 0 or 0-2,5. By default all"),
      text("select", &Settings::select, "Channels to read, such as electrodes, all or 0-95,100"),
      text("probe-file", &Settings::probe_file,
           "A file with the electrodes' positions and shanks: probeinterface's .json, Kilosort's .mat "
           "or .json, .imro, .prb, Phy's channel_positions.npy or .csv"),
      number("start", &Settings::start_s, {0, 1e12},
             "Time at which to start reading, in seconds from the start of the recording. Frame "
             "indices, such as those of spikes, still count from the start of the recording"),
      number("stop", &Settings::stop_s, {0, 1e12},
             "Time at which to stop reading, in seconds from the start of the recording. 0 means its end"),
      number("margin", &Settings::margin_s, {0, 1e12},
             "Extra time to read before start and after stop, so that filters can settle, in seconds. "
             "It is processed, but dspfilesink and dspeventsink do not write it"),
      flag("follow", &Settings::follows,
           "Whether to keep reading as the file grows, for a recording that is still being written"),
      number("timeout", &Settings::timeout_s, {0, 1e9},
             "With follow=true, how long to wait for the recording to appear, and for it to grow "
             "before it counts as ended, in seconds")
          .only_with("follow=true", [](const Settings& settings) { return settings.follows; }),
      flag("fill-lost", &Settings::fills_lost,
           "Whether to fill the frames that SpikeGLX marks as lost with the last good "
           "frame, instead of zeros"),
      number("channels", &Settings::channels, {0, limits::channels},
             "Number of channels of a raw file without a header"),
      number("rate", &Settings::rate_hz, {0, INT32_MAX},
             "Sampling rate, in Hz, for a file that does not state it"),
      choice("format", &Settings::format, sample_format_choices(),
             "Sample type of a raw file without a header"),
      choice("layout", &Settings::layout, layouts, "Order of the samples in a raw file without a header"),
      number("gain", &Settings::gain, {-1e30, 1e30},
             "Microvolts per count, for a file that does not state its gain. If it is not set, it is "
             "1, except that a WAV file's full scale is read as 1")
          .reads_as(1),
      number("zero", &Settings::zero, {-1e30, 1e30},
             "The stored value that means 0 microvolts, for a file that does not state its gain. If it "
             "is not set, it is 0, or the middle of the range for unsigned integers"),
      number("header-bytes", &Settings::header_bytes, {0, 0x1p53},
             "Number of bytes to skip at the start of a raw file"),
  };
}

OpenedSource open_file(const FileSettings& settings, const SourceContext& context) {
  const Following following{settings.location, settings, settings.timeout_s};
  const std::shared_ptr<const Recording> recording =
      settings.follows ? await_recording(following, context.logger)
                       : open_recording(settings.location, settings, context.logger);
  OpenedSource opened{.metadata = settings.follows ? recording->metadata() : metadata_with_files(*recording)};
  Excerpt excerpt{settings.select, chosen_range(settings, *recording)};
  if (const std::int64_t margin = recording->signal().rate.frames(settings.margin_s); margin > 0) {
    opened.wanted = {recording->first_recorded(excerpt.frames), excerpt.frames.end};
    excerpt.frames.first -= std::min(margin, excerpt.frames.first);
    excerpt.frames.end += std::min(margin, INT64_MAX - excerpt.frames.end);
  }
  if (opened.metadata && !opened.metadata->losses.empty()) {
    auto selected = std::make_shared<Metadata>(*opened.metadata);
    selected->losses = Selection(recording->signal(), settings.select).chosen(selected->losses);
    // A detector would warn of faults outside the excerpt.
    std::erase_if(selected->losses, [&](const Fault& fault) {
      const FrameSpan frames = frames_of(fault, recording->signal().rate);
      return !fault.is_of_loss() && (frames.end < excerpt.frames.first || frames.first > excerpt.frames.end);
    });
    opened.metadata = std::move(selected);
  }
  if (settings.follows) {
    if (context.is_live && settings.start_s == 0) excerpt.frames.first = recording->frames();
    if (excerpt.frames.first >= excerpt.frames.end)
      fail(ErrorCode::settings, "stop={} has passed already; set start to read from before the present end",
           settings.stop_s);
    opened.source = follow(context, following, recording, excerpt);
    return opened;
  }
  if (recording->recorded_frames(excerpt.frames) == 0) {
    context.logger.warn(fmt::format("location={} holds no frames{}", settings.location.string(),
                                    recording->frames() > 0 ? " between start and stop" : ""));
  }
  opened.source = std::make_unique<RecordingSource>(context, recording, excerpt);
  const auto open_again = [settings] { return open_recording(settings.location, settings, {}); };
  opened.replay = std::make_shared<Replay>(*recording, open_again, settings.select);
  return opened;
}

}  // namespace dsp
