#include "core/stages/spatial/projection.h"

#include "gst/base/filter.h"
#include "gst/base/shared_properties.h"

namespace dsp::gst {
namespace {

template <class Settings>
Properties<Settings> projection_properties() {
  return join(
      {
          number("components", &Settings::components, {0, limits::channels},
                 "Count of components; 0 for what the next caps leave room for, or else all"),
          text("matrix-file", &Settings::matrix_file,
               "A .npy or text matrix to use instead of learning: for each component, a weight for each "
               "channel and then a constant"),
      },
      calibration_properties<Settings>("A .npy file in which to save the matrix, for matrix-file"));
}

struct PcaElement {
  using Op = Pca;
  using Settings = Op::Settings;
  static constexpr Changes changes{.channels = true};
  static constexpr About about{"dsppca", "Principal components", "Filter/Effect/Audio",
                               "Projects the usable electrodes, less their means, onto their axes of largest "
                               "variance; analog and digital channels follow"};
  static Properties<Settings> properties() { return projection_properties<Settings>(); }
};

struct IcaElement {
  using Op = Ica;
  using Settings = Op::Settings;
  static constexpr Changes changes{.channels = true};
  static constexpr About about{"dspica", "Independent components", "Filter/Effect/Audio",
                               "Unmixes the usable electrodes into sources of variance 1, by FastICA with "
                               "the logcosh contrast; analog and digital channels follow"};
  static Properties<Settings> properties() {
    return join(
        {
            number("seed", &Settings::seed, {0, G_MAXINT},
                   "Chooses the random start, and so the order of the sources"),
            number("iterations", &Settings::iterations, {1, 1e6},
                   "Count of rounds after which learning gives up, with a warning"),
            number("tolerance", &Settings::tolerance, {0, 1},
                   "Learning has settled when no source turns by more than this in a round, as 1 less the "
                   "cosine"),
        },
        projection_properties<Settings>());
  }
};

const Registration<FilterOf<PcaElement>> pca_element;
const Registration<FilterOf<IcaElement>> ica_element;

}  // namespace
}  // namespace dsp::gst
