#include "core/io/writers/sorting_writer.h"
#include "gst/elements/base/shared_properties.h"
#include "gst/elements/base/writing_sink.h"

namespace dsp::gst {
namespace {

struct EventSinkElement {
  using Settings = SinkSettings;

  static constexpr About about{
      "dspeventsink", "Event writer", "Sink/File",
      "Writes events to a CSV or .npy file, or to a folder that SpikeInterface opens as a sorting"};

  static Properties<Settings> properties() {
    return {
        text("location", &Settings::location,
             "The file to write, ending in .csv or .npy, or a folder ending in .sorting; - for CSV on "
             "standard output"),
        overwrite_property<Settings>(),
    };
  }

  static void check(const Settings& settings) {
    (is_sorting_folder(settings.location) ? check_sorting_destination
                                          : check_event_destination)(settings.destination());
  }

  static std::unique_ptr<Writer> open(const Settings& settings, const StreamFormat& stream,
                                      const WriterSetup& setup) {
    if (is_sorting_folder(settings.location))
      return open_sorting_writer(settings.destination(), EventLayout(stream.fields), stream.signal.rate,
                                 stream.units > 0 ? stream.units : stream.signal.channels());
    return open_event_writer(settings.destination(), EventLayout(stream.fields), stream.signal.rate, setup);
  }
};

const Registration<EventSinkOf<EventSinkElement>> event_sink_element;

}  // namespace
}  // namespace dsp::gst
