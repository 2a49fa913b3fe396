#include "gst/elements/base/shared_properties.h"
#include "gst/elements/base/sink.h"

namespace dsp::gst {
namespace {

struct FileSinkElement {
  struct Settings : SinkSettings, Outlet::Settings {};

  static constexpr About about{"dspfilesink", "Signal writer", "Sink/File/Audio",
                               "Writes a signal to a .npy file, frames by channels"};

  static Properties<Settings> properties() {
    return join<Settings>({text("location", &Settings::location, "The file to write; it ends in .npy"),
                           overwrite_property<Settings>()},
                          outlet_properties<Settings>());
  }

  static void check(const Settings& settings) {
    check_signal_destination(settings.destination(), settings.format);
  }

  static std::unique_ptr<Writer> open(const Settings& settings, const StreamFormat& stream,
                                      const Notices& /*notices*/) {
    return open_signal_writer(settings.destination(), stream.signal, stream.format);
  }
};

const Registration<SignalSinkOf<FileSinkElement>> file_sink_element;

}  // namespace
}  // namespace dsp::gst
