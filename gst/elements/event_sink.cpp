// dspeventsink: writes events to a file, through `open_event_writer`.
#include "core/stages/base/shared_options.h"
#include "gst/base/writing_sink.h"

namespace dsp::gst {
namespace {

struct EventSinkElement {
  using Settings = SinkSettings;

  static constexpr About about{"dspeventsink", "Event writer", "Sink/File",
                               "Writes events, such as spikes, to a CSV or .npy file, or to a folder that "
                               "SpikeInterface opens as a sorting"};

  static OptionTable<Settings> options() {
    return {
        text("location", &Settings::location,
             "Where to write: a file ending in .csv or .npy, or a folder ending in .sorting. A single - "
             "writes CSV to standard output"),
        overwrite_option<Settings>(),
    };
  }

  static void check(const Settings& settings) { check_event_destination(settings.destination()); }

  static std::unique_ptr<Writer> open(const Settings& settings, const StreamFormat& stream,
                                      const WriterContext& context) {
    return open_event_writer(settings.destination(), EventLayout(stream.events.fields), stream.signal.rate,
                             context,
                             stream.events.units > 0 ? stream.events.units : stream.signal.channels());
  }
};

const ElementRegistration<EventSinkOf<EventSinkElement>> event_sink_element;

}  // namespace
}  // namespace dsp::gst
