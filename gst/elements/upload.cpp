#include "gst/base/filter.h"

namespace dsp::gst {
namespace {

struct UploadElement {
  using Op = Unchanged;
  using Settings = NoSettings;
  static constexpr About about{"dspupload", "Signal uploader", "Filter/Converter/Audio",
                               "Moves a signal to the device, as floats in physical units. Every element "
                               "does that by itself; before a "
                               "tee, this one does it once for all branches"};
  static Properties<Settings> properties() { return {}; }
};

const Registration<FilterOf<UploadElement>> upload_element;

}  // namespace
}  // namespace dsp::gst
