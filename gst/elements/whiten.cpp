#include "core/stages/spatial/whiten.h"

#include "gst/base/filter.h"
#include "gst/base/shared_properties.h"

namespace dsp::gst {
namespace {

struct WhitenElement {
  using Op = Whiten;
  using Settings = Op::Settings;
  static constexpr About about{
      "dspwhiten", "Spatial whitening", "Filter/Effect/Audio",
      "Decorrelates the usable electrodes and brings each to a variance near 1 (ZCA)"};
  static Properties<Settings> properties() {
    return join(
        {
            number(
                "neighbours", &Settings::neighbours, {0, limits::channels},
                "Count of nearest channels, itself included, with which each is whitened; 0 to go by radius"),
            number(
                "radius", &Settings::radius_um, {0, 1e9},
                "Distance within which channels are whitened together, in micrometres; with neither this nor "
                "neighbours, all are"),
            number("epsilon", &Settings::epsilon, {0, 1e6},
                   "Fraction of the mean eigenvalue that is added to each, so that weak directions are not "
                   "blown up"),
            text("matrix-file", &Settings::matrix_file,
                 "A .npy matrix, outputs by inputs, to use instead of learning; nothing is then held back"),
        },
        calibration_properties<Settings>("A .npy file in which to save the matrix, for matrix-file"));
  }
};

const Registration<FilterOf<WhitenElement>> whiten_element;

}  // namespace
}  // namespace dsp::gst
