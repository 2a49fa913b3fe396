#include "core/stages/spatial/mix.h"

#include "gst/base/filter.h"
#include "gst/base/shared_properties.h"

namespace dsp::gst {
namespace {

struct MixElement {
  using Op = Mix;
  using Settings = Op::Settings;
  static constexpr Changes changes{.channels = true};
  static constexpr About about{
      "dspmix", "Matrix and montage", "Filter/Effect/Audio",
      "Makes channels as weighted sums of the electrodes; analog and digital channels pass"};
  static Properties<Settings> properties() {
    const GType montages =
        enumeration("GstDspMontage",
                    {{Op::Kind::none, "none", "That of matrix-file"},
                     {Op::Kind::bipolar, "bipolar", "Differences of two electrodes"},
                     {Op::Kind::laplacian, "laplacian", "Each electrode less the mean of its neighbours"}});
    const GType precisions = enumeration(
        "GstDspPrecision",
        {{MatrixMultiply::Precision::float32, "float32", "Within 1e-5"},
         {MatrixMultiply::Precision::tf32, "tf32", "Within 1e-3 of the sum of the terms' sizes"}});
    return {
        text("matrix-file", &Settings::matrix_file,
             "A .npy or text matrix, outputs by electrodes; a square one keeps their names and places"),
        choice("montage", &Settings::montage, montages, "A customary matrix, in place of a file"),
        text("pairs", &Settings::pairs,
             "The differences of a bipolar montage, such as Fp1-F3,F3-C3; unless set, each usable electrode "
             "less the next of its group")
            .only_with("montage=bipolar", [](const auto& set) { return set.montage == Op::Kind::bipolar; }),
        number("nearest", &Settings::neighbours, {1, limits::channels},
               "Count of nearest other electrodes that a Laplacian takes")
            .only_with(
                "montage=laplacian and grid-columns=0",
                [](const auto& set) { return set.montage == Op::Kind::laplacian && set.grid_columns == 0; }),
        number("grid-columns", &Settings::grid_columns, {0, limits::channels},
               "Count of columns of a grid that each group fills row by row, for a Laplacian of those "
               "beside, above and below; 0 to go by nearest")
            .only_with("montage=laplacian",
                       [](const auto& set) { return set.montage == Op::Kind::laplacian; }),
        choice("precision", &Settings::precision, precisions,
               "With tf32 a dense matrix runs on tensor cores, where CUDA has them"),
    };
  }
};

const Registration<FilterOf<MixElement>> mix_element;

}  // namespace
}  // namespace dsp::gst
