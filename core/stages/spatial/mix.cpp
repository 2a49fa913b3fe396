// Makes channels as weighted sums of the electrodes, by a given matrix or a customary montage.
#include <algorithm>

#include "core/base/limits.h"
#include "core/engine/stage.h"
#include "core/io/file/parameter_file.h"
#include "core/stages/base/matrix_op.h"

namespace dsp {
namespace {

class Mix final : public MatrixOp {
 public:
  enum class Kind { none, bipolar, laplacian };

  struct Settings {
    /// Outputs by electrodes.
    ArraySource matrix_file;
    Kind montage = Kind::none;
    std::string pairs;
    int neighbours = 4;
    int grid_columns = 0;
    MatrixMultiply::Precision precision = MatrixMultiply::Precision::float32;
  };

  Mix(const OpContext& context, const Settings& settings);
};

/// A square matrix over all channels, as dspwhiten saves it, loses the rows and columns that only pass the
/// others on.
Array over_electrodes(Array file, const ChannelTable& table) {
  const std::size_t size = table.size();
  if (file.shape != std::vector{size, size}) return file;
  const auto electrodes = static_cast<std::size_t>(std::ranges::count_if(table, &Channel::is_electrode));
  Array part{{electrodes, electrodes}};
  for (std::size_t index = 0; index < file.values.size(); ++index) {
    if (table[index / size].is_electrode() && table[index % size].is_electrode()) {
      part.values.push_back(file.values[index]);
    } else if (file.values[index] != (index / size == index % size ? 1 : 0)) {
      return file;
    }
  }
  return part;
}

Montage montage_for(const ChannelTable& table, const Mix::Settings& settings) {
  if (settings.matrix_file.empty() == (settings.montage == Mix::Kind::none))
    fail(ErrorCode::settings, "set either matrix-file or montage");
  const auto electrodes = static_cast<std::size_t>(std::ranges::count_if(table, &Channel::is_electrode));
  if (electrodes == 0)
    fail(ErrorCode::settings, "none of the {} channels is an electrode, and only those are mixed",
         table.size());
  if (settings.precision == MatrixMultiply::Precision::tf32 && electrodes < table.size())
    fail(ErrorCode::settings,
         "precision=tf32 would round the analog and digital channels; keep only the electrodes, with "
         "dspselect");
  if (settings.montage == Mix::Kind::bipolar) return bipolar_montage(table, settings.pairs);
  if (settings.montage == Mix::Kind::laplacian)
    return laplacian_montage(table, settings.neighbours, settings.grid_columns);

  const Array file = over_electrodes(load_parameters("matrix-file", settings.matrix_file), table);
  if (file.values.empty() || file.shape.empty() || file.shape.size() > 2 || file.shape.back() != electrodes) {
    fail(ErrorCode::settings, "matrix-file={} is {}, but {} electrodes need N x {}: outputs by inputs",
         settings.matrix_file, describe_shape(file.shape), electrodes, electrodes);
  }
  check_channel_count(static_cast<std::int64_t>(file.values.size() / electrodes));
  return matrix_montage(table, file.values);
}

Mix::Mix(const OpContext& context, const Settings& settings)
    : MatrixOp(context, montage_for(context.input.table, settings), settings.precision) {}

OptionTable<Mix::Settings> mix_options() {
  using Settings = Mix::Settings;
  const Choices montages{
      "Montage",
      {{Mix::Kind::none, "none", "That of matrix-file"},
       {Mix::Kind::bipolar, "bipolar", "Differences of two electrodes"},
       {Mix::Kind::laplacian, "laplacian", "Each electrode less the mean of its neighbours"}}};
  const Choices precisions{
      "Precision",
      {{MatrixMultiply::Precision::float32, "float32", "Within 1e-5"},
       {MatrixMultiply::Precision::tf32, "tf32", "Within 1e-3 of the sum of the terms' sizes"}}};
  return {
      array("matrix-file", &Settings::matrix_file,
            "A .npy or text matrix, outputs by electrodes; a square one keeps their names and places"),
      choice("montage", &Settings::montage, montages, "A customary matrix, in place of a file"),
      text("pairs", &Settings::pairs,
           "The differences of a bipolar montage, such as Fp1-F3,F3-C3; unless set, each usable electrode "
           "less the next of its group")
          .only_with("montage=bipolar", [](const auto& set) { return set.montage == Mix::Kind::bipolar; }),
      number("nearest", &Settings::neighbours, {1, limits::channels},
             "Count of nearest other electrodes that a Laplacian takes")
          .only_with(
              "montage=laplacian and grid-columns=0",
              [](const auto& set) { return set.montage == Mix::Kind::laplacian && set.grid_columns == 0; }),
      number("grid-columns", &Settings::grid_columns, {0, limits::channels},
             "Count of columns of a grid that each group fills row by row, for a Laplacian of those "
             "beside, above and below; 0 to go by nearest")
          .only_with("montage=laplacian",
                     [](const auto& set) { return set.montage == Mix::Kind::laplacian; }),
      choice("precision", &Settings::precision, precisions,
             "With tf32 a dense matrix runs on tensor cores, where CUDA has them"),
  };
}

Stage<Mix> describe_mix() {
  return {{.name = "dspmix",
           .title = "Matrix and montage",
           .summary = "Makes channels as weighted sums of the electrodes; analog and digital channels pass",
           .usage = "montage=bipolar",
           .ports = {.changes_channels = true},
           .examples = {{.options = "montage=bipolar", .channels = 5}}},
          mix_options()};
}

const Registration<describe_mix> mix_registration;

}  // namespace
}  // namespace dsp
