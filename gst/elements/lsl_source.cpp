#include "core/io/live/lsl_source.h"
#include "gst/base/source_element.h"
#include "gst/base/source_options.h"

namespace dsp::gst {
namespace {

struct LslSourceElement {
  struct Settings : SourceSettings, LslQuery {
    Settings() { is_live = true; }
  };

  static constexpr About about{
      "dsplslsrc", "LSL receiver", "Source/Network/Audio",
      "Receives a signal over the Lab Streaming Layer, with its channels and time stamps"};

  static OptionTable<Settings> options() {
    return join<Settings>(
        {
            text("stream-name", &Settings::stream_name, "The name of the stream to receive"),
            text("stream-type", &Settings::stream_type, "The type of the stream to receive, such as EEG"),
            text("source-id", &Settings::source_id, "The source ID of the stream to receive"),
            number("timeout", &Settings::timeout_s, {0, 1e9},
                   "Time for which the stream may be absent or silent before that is an error, in seconds"),
            number("gap-threshold", &Settings::gap_s, {0, 1e9},
                   "Jump in the time stamps above which frames count as missing, in seconds"),
        },
        lag_options<Settings>());
  }

  static OpenedSource open(const Settings& settings, const SourceContext& context) {
    return {open_lsl_source(context, settings)};
  }
};

const ElementRegistration<SourceOf<LslSourceElement>> lsl_source_element;

}  // namespace
}  // namespace dsp::gst
