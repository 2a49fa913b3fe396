// dspfilesink: writes a signal to a file, through `open_signal_writer`.
#include "core/stages/base/shared_options.h"
#include "gst/base/writing_sink.h"

namespace dsp::gst {
namespace {

struct FileSinkElement {
  struct Settings : SinkSettings {
    std::optional<SampleFormat> format;
    double gain = 0;
  };

  static constexpr About about{
      "dspfilesink", "Signal writer", "Sink/File/Audio",
      "Writes a signal to a file: NumPy's .npy, SpikeGLX's .bin, raw .dat, WAV or Zarr"};

  static OptionTable<Settings> options() {
    return {
        text("location", &Settings::location,
             "The file to write. Its ending chooses the file format: .npy, .bin, .dat, .wav or .zarr"),
        overwrite_option<Settings>(),
        choice("format", &Settings::format, sample_format_choices(),
               "Sample type to write. If it is not set, it is S16LE for a .bin file and F32LE otherwise. For "
               "integer types, values are rounded to the nearest integer and clipped")
            .reads_as(SampleFormat::f32),
        stored_gain_option<Settings>(),
    };
  }

  static Storage stored(const Settings& settings) {
    return {settings.format.value_or(usual_format(settings.location)), settings.gain};
  }

  static void adapt(const Settings& settings, ChannelTable& table) {
    table = with_resolutions_for(settings.location, std::move(table));
  }

  static void check(const Settings& settings) {
    check_signal_destination(settings.destination(), stored(settings).format);
  }

  static std::unique_ptr<Writer> open(const Settings& settings, const StreamFormat& stream,
                                      const WriterContext& context) {
    return open_signal_writer(settings.destination(), stream.signal, stream.format, context);
  }
};

const ElementRegistration<SignalSinkOf<FileSinkElement>> file_sink_element;

}  // namespace
}  // namespace dsp::gst
