// dspmix: multiplies the electrodes of each frame by a matrix, which comes from a file or from a bipolar or
// Laplacian montage. A channel with an outage is left out of each output that can do without it.
// With lags or feedback, the op is a `Decoder`.
#include <algorithm>

#include "core/base/limits.h"
#include "core/engine/stage.h"
#include "core/io/file/parameter_file.h"
#include "core/signal/channel_choice.h"
#include "core/stages/spatial/decoder.h"

namespace dsp {
namespace {

class Mix final : public MatrixOp {
 public:
  enum class Kind { none, bipolar, laplacian };

  struct Settings {
    ArraySource matrix_file, bias_file, feedback_file;
    int lags = 0;
    Kind montage = Kind::none;
    std::string pairs;
    int neighbours = 4;
    int grid_columns = 0;
    MatrixMultiply::Precision precision = MatrixMultiply::Precision::float32;
  };

  static std::unique_ptr<Op> make(const OpContext& context, const Settings& settings);
  Mix(const OpContext& context, const Settings& settings, Montage montage);

 private:
  [[nodiscard]] SparseMatrix matrix_during(const OutageList& list) override;

  bool is_laplacian_;
  int neighbours_, grid_columns_;
};

/// Reduces a square matrix over all channels, as dspwhiten saves it, to its electrodes. Any other matrix, or
/// one that changes a channel that is not an electrode, is returned as it is.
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

/// The montage of the file's weights for each lag, from 0 on.
std::vector<Montage> load_montages(const ChannelTable& table, std::size_t electrodes,
                                   const Mix::Settings& settings) {
  const std::size_t blocks = settings.lags + std::size_t{1}, columns = blocks * electrodes;
  const Array file =
      blocks > 1 ? load_parameters("matrix-file", settings.matrix_file)
                 : over_electrodes(load_channel_matrix("matrix-file", settings.matrix_file, table), table);
  if (file.values.empty() || file.shape.empty() || file.shape.size() > 2 || file.shape.back() != columns) {
    fail(ErrorCode::settings, "matrix-file={} is {}, but {} electrodes{} need N x {}: outputs by inputs",
         settings.matrix_file, describe_shape(file.shape), electrodes,
         blocks > 1 ? fmt::format(" with lags={}", settings.lags) : "", columns);
  }
  const std::size_t outputs = file.values.size() / columns;
  check_channel_count(static_cast<std::int64_t>(outputs));
  check_channel_count(static_cast<std::int64_t>(blocks * (outputs + table.size() - electrodes)),
                      limits::derived_channels);
  std::vector<Montage> montages;
  for (std::size_t lag = 0; lag < blocks; ++lag) {
    std::vector<double> weights;
    for (std::size_t row = 0; row < outputs; ++row) {
      const auto part = std::span(file.values).subspan(row * columns + lag * electrodes, electrodes);
      weights.insert(weights.end(), part.begin(), part.end());
    }
    montages.push_back(matrix_montage(table, weights));
  }
  return montages;
}

std::vector<Montage> montages_for(const ChannelTable& table, const Mix::Settings& settings) {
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
  if (settings.montage == Mix::Kind::bipolar) return {bipolar_montage(table, settings.pairs)};
  if (settings.montage == Mix::Kind::laplacian)
    return {laplacian_montage(table, settings.neighbours, settings.grid_columns)};
  return load_montages(table, electrodes, settings);
}

void add_bias(const ArraySource& source, std::span<const std::size_t> outputs, SparseMatrix& matrix) {
  const Array bias = load_list("bias-file", source);
  if (!bias.is_vector() || bias.values.size() != outputs.size()) {
    fail(ErrorCode::settings, "bias-file={} is {}, but the matrix has {} rows, and each needs one value",
         source, describe_shape(bias.shape), outputs.size());
  }
  for (std::size_t row = 0; row < outputs.size(); ++row) matrix[outputs[row]].constant = bias.values[row];
}

std::vector<double> load_feedback(const ArraySource& source, std::size_t outputs) {
  if (source.empty()) return {};
  if (outputs > limits::feedback_outputs)
    fail(ErrorCode::settings, "the matrix has {} rows, and the limit with feedback-file is {}", outputs,
         limits::feedback_outputs);
  Array file = load_parameters("feedback-file", source);
  if (file.values.size() != outputs * outputs ||
      (outputs > 1 && file.shape != std::vector{outputs, outputs})) {
    fail(ErrorCode::settings, "feedback-file={} is {}, but a matrix of {} rows needs {} x {}", source,
         describe_shape(file.shape), outputs, outputs, outputs);
  }
  return std::move(file.values);
}

std::unique_ptr<Op> Mix::make(const OpContext& context, const Settings& settings) {
  std::vector<Montage> by_lag = montages_for(context.input.table, settings);
  const std::vector<std::size_t> outputs = channels_where(by_lag[0].table, &Channel::is_electrode);
  if (!settings.bias_file.empty()) add_bias(settings.bias_file, outputs, by_lag[0].matrix);
  if (by_lag.size() == 1 && settings.feedback_file.empty())
    return std::make_unique<Mix>(context, settings, std::move(by_lag[0]));
  return std::make_unique<Decoder>(context, by_lag, load_feedback(settings.feedback_file, outputs.size()));
}

Mix::Mix(const OpContext& context, const Settings& settings, Montage montage)
    : MatrixOp(context, std::move(montage), settings.precision),
      is_laplacian_(settings.montage == Kind::laplacian),
      neighbours_(settings.neighbours),
      grid_columns_(settings.grid_columns) {}

SparseMatrix Mix::matrix_during(const OutageList& list) {
  if (!is_laplacian_) return MatrixOp::matrix_during(list);
  return laplacian_montage(with_outages(input().table, list), neighbours_, grid_columns_).matrix;
}

OptionTable<Mix::Settings> mix_options() {
  using Settings = Mix::Settings;
  const Choices montages{
      "Montage",
      {{Mix::Kind::none, "none", "No built-in montage: use matrix-file"},
       {Mix::Kind::bipolar, "bipolar", "Differences between pairs of electrodes"},
       {Mix::Kind::laplacian, "laplacian", "Each electrode minus the mean of its neighbours"}}};
  const Choices precisions{
      "Precision",
      {{MatrixMultiply::Precision::float32, "float32",
        "Full single precision, with an error within 1e-5 of the peak amplitude"},
       {MatrixMultiply::Precision::tf32, "tf32",
        "TensorFloat-32, with an error within 1e-3 of the sum of the terms' absolute values"}}};
  const auto has_file = [](const Settings& set) { return !set.matrix_file.empty(); };
  return {
      array("matrix-file", &Settings::matrix_file,
            "A .npy or text matrix of weights, with a row for each output channel and a column for each "
            "electrode. With a square matrix, the channels keep their names and order")
          .changeable(When::playing),
      number(
          "lags", &Settings::lags, {0, 1023},
          "Number of earlier frames that also enter each output, as in a Wiener filter. A row of matrix-file "
          "then has the weights for the present frame, followed by those for the frame before, and so on")
          .only_with("matrix-file", has_file),
      array("bias-file", &Settings::bias_file,
            "A .npy or text file with a value to add to each output of matrix-file")
          .changeable(When::playing)
          .only_with("matrix-file", has_file),
      array("feedback-file", &Settings::feedback_file,
            "A .npy or text matrix by which the previous output frame is multiplied and then added, as in a "
            "steady-state Kalman filter. It has a row and a column for each output of matrix-file")
          .changeable(When::playing)
          .only_with("matrix-file", has_file),
      choice("montage", &Settings::montage, montages, "Standard montage to apply instead of matrix-file"),
      text("pairs", &Settings::pairs,
           "Electrode pairs of a bipolar montage, such as Fp1-F3,F3-C3. If it is not set, each output is a "
           "usable electrode minus the next one in its group")
          .only_with("montage=bipolar", [](const auto& set) { return set.montage == Mix::Kind::bipolar; }),
      number("nearest", &Settings::neighbours, {1, limits::channels},
             "Number of nearest neighbours whose mean a Laplacian montage subtracts from each electrode. Any "
             "that are as near as the last of them count too")
          .only_with(
              "montage=laplacian and grid-columns=0",
              [](const auto& set) { return set.montage == Mix::Kind::laplacian && set.grid_columns == 0; }),
      number("grid-columns", &Settings::grid_columns, {0, limits::channels},
             "Number of columns of an electrode grid, which each group fills row by row. A Laplacian montage "
             "then uses the neighbours to the left, right, above and below. With 0, it uses nearest instead")
          .only_with("montage=laplacian",
                     [](const auto& set) { return set.montage == Mix::Kind::laplacian; }),
      choice("precision", &Settings::precision, precisions,
             "Precision of the matrix product. With tf32, a dense matrix is computed on tensor cores if the "
             "CUDA device has them")
          .only_with("lags=0 and no feedback-file",
                     [](const auto& set) { return set.lags == 0 && set.feedback_file.empty(); }),
  };
}

Stage<Mix> describe_mix() {
  return {{.name = "dspmix",
           .title = "Matrix and montage",
           .summary = "Computes new channels as weighted sums of the electrodes, by a bipolar or Laplacian "
                      "montage or by your own matrix. Analog and digital channels pass through unchanged",
           .usage = "montage=bipolar",
           .ports = {.changes_channels = true, .reads_faults = true},
           .examples = {{.options = "montage=bipolar", .channels = 5}}},
          mix_options()};
}

const Registration<describe_mix> mix_registration;

}  // namespace
}  // namespace dsp
