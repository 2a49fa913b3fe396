#include "gst/elements/base/shared_properties.h"
#include "gst/elements/base/sink.h"

namespace dsp::gst {
namespace {

struct EventSinkElement {
  using Settings = SinkSettings;

  static constexpr About about{"dspeventsink", "Event writer", "Sink/File",
                               "Writes events to a CSV or .npy file"};

  static Properties<Settings> properties() {
    return {
        text("location", &Settings::location,
             "The file to write, ending in .csv or .npy; - for CSV on standard output"),
        overwrite_property<Settings>(),
    };
  }

  static void check(const Settings& settings) { check_event_destination(settings.destination()); }

  static std::unique_ptr<Writer> open(const Settings& settings, const StreamFormat& stream,
                                      const Notices& notices) {
    return open_event_writer(settings.destination(), EventLayout(stream.fields), stream.signal.rate, notices);
  }
};

const Registration<EventSinkOf<EventSinkElement>> event_sink_element;

}  // namespace
}  // namespace dsp::gst
