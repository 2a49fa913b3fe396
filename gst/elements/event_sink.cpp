// dspeventsink: writes events to a file, through `open_event_writer`.
#include "core/stages/base/shared_options.h"
#include "gst/base/writing/writing_sink.h"

namespace dsp::gst {
namespace {

struct EventSinkElement {
  struct Settings : SinkSettings {
    EventFile file_type = EventFile::automatic;
    std::optional<CountFrom> count_from;

    [[nodiscard]] EventFile type() const { return event_file_type(location, file_type); }
  };

  static constexpr About about{"dspeventsink", "Event writer", "Sink/File",
                               "Writes events, such as spikes, to a CSV or .npy file, to a folder that "
                               "SpikeInterface opens as a sorting, or to a folder for Phy"};

  static OptionTable<Settings> options() {
    const Choices types{
        "EventFile",
        {{EventFile::automatic, "auto", "The one that the ending of location names"},
         {EventFile::csv, "csv", "A table of text"},
         {EventFile::npy, "npy", "A structured array of NumPy"},
         {EventFile::sorting, "sorting", "A folder that SpikeInterface opens as a sorting"},
         {EventFile::phy, "phy", "A folder for Phy, with quality metrics and a report. It needs dspsort"}}};
    const Choices counts{
        "CountFrom",
        {{CountFrom::recording, "recording", "The start of the recording"},
         {CountFrom::start, "start",
          "The first frame that is processed, which is the first row of a signal file of the same run"}}};
    return {
        text("location", &Settings::location,
             "Where to write: a file ending in .csv or .npy, or a folder ending in .sorting or .phy. A "
             "single - writes CSV to standard output"),
        choice("file-type", &Settings::file_type, types, "What to write, for a location with any other name"),
        overwrite_option<Settings>(),
        choice("count-from", &Settings::count_from, counts,
               "Which frame the file calls frame 0. If it is not set, it is start for a .sorting and "
               "recording otherwise. A folder for Phy counts the rows of the raw file")
            .reads_as(CountFrom::recording),
    };
  }

  static CountFrom count(const Settings& settings) {
    return settings.count_from.value_or(usual_count(settings.type()));
  }

  static bool computes(const Settings& settings) { return settings.type() == EventFile::phy; }

  static void check(const Settings& settings) {
    if (settings.type() == EventFile::phy && settings.count_from == CountFrom::start)
      fail(ErrorCode::settings, "count-from=start does not suit Phy, which shows the raw file; leave it out");
    check_event_destination(settings.destination(), settings.file_type);
  }

  static std::unique_ptr<Writer> open(const Settings& settings, const StreamFormat& stream,
                                      const WriterContext& context) {
    const bool has_units = stream.events.units > 0 || context.sorted_units();
    return open_event_writer(settings.destination(), EventLayout(stream.events.fields), stream.signal,
                             context, has_units ? stream.events.units : stream.signal.channels(),
                             count(settings), settings.file_type);
  }
};

const ElementRegistration<EventSinkOf<EventSinkElement>> event_sink_element;

}  // namespace
}  // namespace dsp::gst
