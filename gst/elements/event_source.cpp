// dspeventsrc: plays the events of a recording, of a table, or of a file that dspeventsink has written.
#include "core/io/events/recorded_source.h"
#include "core/run/source_options.h"
#include "gst/base/source_element.h"

namespace dsp::gst {
namespace {

struct EventSourceElement {
  struct Settings : SourceSettings, EventQuery {
    double start_s = 0, stop_s = 0;
  };

  static constexpr About about{
      "dspeventsrc", "Event reader", "Source/File",
      "Reads events with their codes, durations and text: those of Open Ephys, EDF+, BrainVision, "
      "Blackrock, Neuralynx and XDF recordings, tables such as BIDS events.tsv, the spikes of "
      "a folder for Phy, and the files of dspeventsink"};

  static Owned<GstCaps> caps() { return caps_of(MediaType::events); }

  static OptionTable<Settings> options() {
    return join<Settings>(
        {
            text("location", &Settings::location,
                 "The recording, table, event file or sorter's folder to read"),
            text("stream-name", &Settings::stream_name,
                 "The signal whose frames the events count, as for dspfilesrc, if the recording has several "
                 "that differ in their start"),
            text("select", &Settings::select,
                 "The lists or lines to read, by name, pattern or index, such as messages or *.line3. For a "
                 "NEV file of "
                 "Blackrock, spikes reads its spikes. By default, all markers"),
            number("rate", &Settings::rate_hz, {0, INT32_MAX},
                   "Rate of the frames, in Hz, for a file that belongs to no signal. With 0, times are "
                   "counted in microseconds"),
            text("time-column", &Settings::time_column,
                 "A table's column of times, by its heading or its number from 1. By default, the one named "
                 "onset or time"),
            text("frame-column", &Settings::frame_column,
                 "A table's column of frames, in place of times. It needs rate"),
            text("duration-column", &Settings::duration_column,
                 "A table's column of durations, if it has an unusual name"),
            text("code-column", &Settings::code_column,
                 "A table's column of codes. By default, one named code or value"),
            text("text-column", &Settings::text_column,
                 "A table's column of texts. By default, one named text or trial_type"),
            number("start", &Settings::start_s, {0, 1e9},
                   "Time of the first events to read, in seconds. Frames still count from the start of the "
                   "recording"),
            number("stop", &Settings::stop_s, {0, 1e9},
                   "Time at which to stop reading, in seconds. 0 means the end"),
            flag("is-live", &Settings::is_live,
                 "Whether to replay the events in real time, as a live stream"),
            number("block-frames", &Settings::block_frames, {0, limits::buffer_elements},
                   "Number of frames whose events each buffer holds. With 0, it is 1 s, or 1 ms in a live "
                   "stream"),
            progress_option<Settings>(),
        },
        lag_options<Settings>());
  }

  static OpenedSource open(const Settings& settings, const SourceContext& context) {
    RecordedEvents recorded = read_events(settings, context.logger);
    const Rate rate = recorded.signal.rate;
    if (settings.rate_hz > 0 && Rate::from_hz(settings.rate_hz) != rate)
      context.logger.warn(
          fmt::format("the file's own rate of {} Hz overrules rate={}", rate.hz(), settings.rate_hz));
    const FrameSpan wanted = frames_between(settings.start_s, settings.stop_s, rate);
    if (recorded.events.records.empty())
      context.logger.warn(fmt::format("location={} holds no events{}", settings.location.string(),
                                      settings.select.empty() ? "" : " in the selected lists"));
    auto metadata = std::make_shared<Metadata>(recorded.metadata ? *recorded.metadata : Metadata{});
    metadata->files = recorded.files;
    return {.source = std::make_unique<RecordedEventSource>(context, std::move(recorded), wanted),
            .metadata = std::move(metadata)};
  }
};

const ElementRegistration<SourceOf<EventSourceElement>> event_source_element;

}  // namespace
}  // namespace dsp::gst
