#include "core/io/open_recording.h"
#include "gst/elements/base/shared_properties.h"
#include "gst/elements/base/source.h"

namespace dsp::gst {
namespace {

struct FileSourceElement {
  struct Settings : SourceSettings, OpenOptions {
    std::filesystem::path location;
    std::string select = "electrodes";
  };

  static constexpr About about{"dspfilesrc", "Recording reader", "Source/File/Audio",
                               "Reads a SpikeGLX, .npy or headerless recording, with its channel table"};

  static Properties<Settings> properties() {
    return {
        text("location", &Settings::location, "The recording: its data file or its header"),
        text("stream-name", &Settings::stream_name, "Which stream of the location to read, such as imec0.ap"),
        text("select", &Settings::select,
             "A list of the channels to read, such as electrodes, all or 0-95,100"),
        text("probe-file", &Settings::probe_file,
             "A probeinterface JSON file with the channels' positions and shanks"),
        block_frames_property<Settings>(),
        number("channels", &Settings::channels, {0, limits::channels},
               "Channels in a frame of a headerless file"),
        number("rate", &Settings::rate_hz, {0, G_MAXINT},
               "Sampling rate of a headerless or .npy file, in Hz"),
        choice("format", &Settings::format, sample_format_type(), "The type of a headerless file's samples"),
        number("gain", &Settings::gain, {-1e30, 1e30}, "Microvolts per count of a headerless or .npy file"),
        number("zero", &Settings::zero, {-1e30, 1e30},
               "The count that means 0 in a headerless or .npy file; unless set, mid-range if unsigned"),
        number("header-bytes", &Settings::header_bytes, {0, 0x1p53},
               "Bytes to skip at the start of a headerless file"),
    };
  }

  static Supply open(const Settings& settings, const Notices& notices) {
    return {open_recording(settings.location, settings, notices), settings.select};
  }
};

const Registration<SourceOf<FileSourceElement>> file_source_element;

}  // namespace
}  // namespace dsp::gst
