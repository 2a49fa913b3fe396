// dspfilesrc: reads a recording, or follows one that is still being written.
#include "core/run/file_source.h"
#include "core/run/source_options.h"
#include "gst/base/source_element.h"

namespace dsp::gst {
namespace {

struct FileSourceElement {
  struct Settings : SourceSettings, FileSettings {};

  static constexpr About about{"dspfilesrc", "Recording reader", "Source/File/Audio",
                               "Reads a recording, with its channels' names, gains and positions: SpikeGLX, "
                               "mtscomp, Open Ephys, Intan, Blackrock, Neuralynx, BrainVision, XDF, EDF, "
                               "BDF, NWB, Zarr, SpikeInterface, WAV, .npy, or raw samples without a header"};

  static OptionTable<Settings> options() {
    const OptionTable<FileSettings> reading = file_options();
    return join<Settings>({reading.begin(), reading.end()},
                          join<Settings>(
                              {
                                  flag("is-live", &Settings::is_live,
                                       "Whether to replay the recording in real time, as a live stream. With "
                                       "follow=true, the live "
                                       "stream begins at the file's current end, unless start is set"),
                                  block_frames_option<Settings>(),
                                  progress_option<Settings>(),
                              },
                              lag_options<Settings>()));
  }

  static OpenedSource open(const Settings& settings, const SourceContext& context) {
    return open_file(settings, context);
  }
};

const ElementRegistration<SourceOf<FileSourceElement>> file_source_element;

}  // namespace
}  // namespace dsp::gst
