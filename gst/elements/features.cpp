#include "core/stages/detect/features.h"

#include "gst/base/filter.h"
#include "gst/base/shared_properties.h"

namespace dsp::gst {
namespace {

struct FeaturesElement {
  using Op = Features;
  using Settings = Op::Settings;
  static constexpr MediaType output = MediaType::events;
  static constexpr MediaType input = MediaType::events;
  static constexpr About about{"dspfeatures", "Spike features", "Filter/Analyzer/Audio",
                               "Adds to events with waveforms their principal components on each site"};
  static Properties<Settings> properties() {
    return join(
        {
            number("components", &Settings::components, {1, 2048}, "Count of components on each site"),
            text("matrix-file", &Settings::matrix_file,
                 "A .npy or text matrix to use instead of learning: for each component, a weight for each "
                 "frame and then a constant"),
        },
        calibration_properties<Settings>("A .npy file in which to save the matrix, for matrix-file"));
  }
};

const Registration<FilterOf<FeaturesElement>> features_element;

}  // namespace
}  // namespace dsp::gst
