#include "gst/base/filter.h"
#include "gst/base/shared_properties.h"

namespace dsp::gst {
namespace {

struct DownloadElement {
  using Op = Unchanged;
  using Settings = Downloader::Settings;
  static constexpr MediaType output = MediaType::host_signal;
  static constexpr About about{"dspdownload", "Signal downloader", "Filter/Converter/Audio",
                               "Brings a signal to host memory, in a chosen sample format"};
  static Properties<Settings> properties() { return downloader_properties<Settings>(); }
};

const Registration<FilterOf<DownloadElement>> download_element;

}  // namespace
}  // namespace dsp::gst
