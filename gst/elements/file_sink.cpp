// dspfilesink: writes a signal to a file, through `open_signal_writer`.
#include "core/stages/base/shared_options.h"
#include "gst/base/writing/writing_sink.h"

namespace dsp::gst {
namespace {

struct FileSinkElement {
  struct Settings : SinkSettings {
    std::optional<SampleFormat> format;
    double gain = 0;
    Gaps gaps = Gaps::automatic;
    bool screen = true;
  };

  static constexpr About about{
      "dspfilesink", "Signal writer", "Sink/File/Audio",
      "Writes a signal to a file: NumPy's .npy, SpikeGLX's .bin, raw .dat, WAV or Zarr"};

  static OptionTable<Settings> options() {
    const Choices gaps{
        "Gaps",
        {{Gaps::automatic, "auto",
          "Fill gaps of up to 120 s in .bin and .zarr, and beside a .sorting. Otherwise skip them"},
         {Gaps::fill, "fill",
          "Fill every gap with a straight line, so that other programs see the true times"},
         {Gaps::skip, "skip", "Write only the frames that exist, one after another"}}};
    return {
        text("location", &Settings::location,
             "The file to write. Its ending chooses the file format: .npy, .bin, .dat, .wav or .zarr"),
        overwrite_option<Settings>(),
        choice("format", &Settings::format, sample_format_choices(),
               "Sample type to write. If it is not set, it is S16LE for a .bin file and F32LE otherwise. For "
               "integer types, values are rounded to the nearest integer")
            .reads_as(SampleFormat::f32),
        number(
            "gain", &Settings::gain, {0, 1e30},
            "Physical units, such as microvolts, per count of the output. Samples beyond the integers' range "
            "are then "
            "clipped, with a warning. With 0, floats are in physical units, and integers have the source's "
            "gain, or "
            "1/200 after whitening, or else a full scale of 1. A signal that does not fit that is an error"),
        choice("gaps", &Settings::gaps, gaps,
               "What to write where frames are missing. dspfilesrc reads the gaps back in every case"),
        flag(
            "screen", &Settings::screen,
            "Whether the stages upstream look for flat and saturated stretches, so that the sidecar can list "
            "them. Those that mix channels then leave out an electrode while it swings from rail to rail"),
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
    return open_signal_writer(settings.destination(), stream.signal, stream.format, context, settings.gaps);
  }
};

const ElementRegistration<SignalSinkOf<FileSinkElement>> file_sink_element;

}  // namespace
}  // namespace dsp::gst
