// dspeventsink: writes events to a file, through `open_event_writer`.
#include "core/stages/base/shared_options.h"
#include "gst/base/writing/writing_sink.h"

namespace dsp::gst {
namespace {

struct EventSinkElement {
  struct Settings : SinkSettings {
    std::optional<CountFrom> count_from;
  };

  static constexpr About about{"dspeventsink", "Event writer", "Sink/File",
                               "Writes events, such as spikes, to a CSV or .npy file, or to a folder that "
                               "SpikeInterface opens as a sorting"};

  static OptionTable<Settings> options() {
    const Choices counts{
        "CountFrom",
        {{CountFrom::recording, "recording", "The start of the recording"},
         {CountFrom::start, "start",
          "The first frame that is processed, which is the first row of a signal file of the same run"}}};
    return {
        text("location", &Settings::location,
             "Where to write: a file ending in .csv or .npy, or a folder ending in .sorting. A single - "
             "writes CSV to standard output"),
        overwrite_option<Settings>(),
        choice("count-from", &Settings::count_from, counts,
               "Which frame the file calls frame 0. If it is not set, it is start for a .sorting and "
               "recording otherwise")
            .reads_as(CountFrom::recording),
    };
  }

  static CountFrom count(const Settings& settings) {
    return settings.count_from.value_or(usual_count(settings.location));
  }

  static void check(const Settings& settings) { check_event_destination(settings.destination()); }

  static std::unique_ptr<Writer> open(const Settings& settings, const StreamFormat& stream,
                                      const WriterContext& context) {
    return open_event_writer(
        settings.destination(), EventLayout(stream.events.fields), stream.signal, context,
        stream.events.units > 0 ? stream.events.units : stream.signal.channels(), count(settings));
  }
};

const ElementRegistration<EventSinkOf<EventSinkElement>> event_sink_element;

}  // namespace
}  // namespace dsp::gst
