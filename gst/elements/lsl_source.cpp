// dsplslsrc: receives a signal or markers from a Lab Streaming Layer inlet.
#include "core/io/live/lsl_source.h"
#include "core/run/source_options.h"
#include "gst/base/source_element.h"

namespace dsp::gst {
namespace {

struct LslSourceElement {
  struct Settings : SourceSettings, LslQuery {
    Settings() { is_live = true; }
  };

  static constexpr About about{"dsplslsrc", "LSL receiver", "Source/Network/Audio",
                               "Receives a Lab Streaming Layer (LSL) signal or marker stream, with its "
                               "channel descriptions and time stamps"};

  static Owned<GstCaps> caps() { return either(caps_of(MediaType::host_signal), caps_of(MediaType::events)); }

  static OptionTable<Settings> options() {
    return join<Settings>(
        {
            text("stream-name", &Settings::stream_name,
                 "Name of the LSL stream to receive. If it is not set, any name matches"),
            text(
                "stream-type", &Settings::stream_type,
                "Content type of the LSL stream to receive, such as EEG. If it is not set, any type matches"),
            text("source-id", &Settings::source_id,
                 "Source ID of the LSL stream to receive. If it is not set, any ID matches"),
            flag("network", &Settings::wants_network,
                 "Look for the stream on other machines too. Otherwise only this machine is searched, unless "
                 "your lsl_api.cfg asks for the network"),
            number(
                "timeout", &Settings::timeout_s, {0, 1e9},
                "How long to wait for the stream to appear, or a signal to resume, before stopping with an "
                "error, in seconds"),
            number("gap-threshold", &Settings::gap_s, {0, 1e9},
                   "A lasting jump in LSL's time stamps of more than this many seconds counts as lost "
                   "frames. If it "
                   "is not set, it is 0.1, and a shorter jump counts too if the sender's stamps are exact")
                .reads_as(0.1),
        },
        join<Settings>(lag_options<Settings>(), marker_options<Settings>()));
  }

  static OpenedSource open(const Settings& settings, const SourceContext& context) {
    return {open_lsl_source(context, settings)};
  }
};

const ElementRegistration<SourceOf<LslSourceElement>> lsl_source_element;

}  // namespace
}  // namespace dsp::gst
