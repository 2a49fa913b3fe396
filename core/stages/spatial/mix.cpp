#include "core/stages/spatial/mix.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/design/spatial/ibl_cleaning.h"
#include "core/io/file/parameter_file.h"
#include "core/signal/channel_choice.h"

namespace dsp {
namespace {

bool is_identity(const SparseMatrix& matrix, std::size_t inputs) {
  std::uint32_t index = 0;
  return matrix.size() == inputs && std::ranges::all_of(matrix, [&](const SparseRow& row) {
           return row.columns == std::vector{index++} && row.weights[0] == 1;
         });
}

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

std::vector<std::size_t> load_channel_map(const std::string& path, std::size_t channels) {
  const Array file = load_parameters("map-file", path);
  if (!file.is_vector())
    fail(ErrorCode::settings, "map-file={} is {}, but a map is one row or column", path,
         describe_shape(file.shape));
  check_channel_count(std::ssize(file.values), limits::derived_channels);
  for (const double index : file.values) {
    if (index < 0 || index >= static_cast<double>(channels) || index != std::floor(index))
      fail(ErrorCode::settings, "map-file={} holds {}, but the channels are 0 to {}", path, index,
           channels - 1);
  }
  return {file.values.begin(), file.values.end()};
}

ChannelTable renamed(const ChannelTable& table, std::string_view renames) {
  ChannelTable result = table;
  while (!renames.empty()) {
    const std::string_view item = take_until(renames, ",");
    std::string_view name = item;
    const auto index = find_channel(take_until(name, "="), table);
    if (!index || trimmed(name).empty())
      fail(ErrorCode::settings, "rename has {}, which is not a channel and its new name, such as {}=Cz", item,
           table.front().name);
    result[*index].name = trimmed(name);
  }
  return result;
}

Montage selection_for(const ChannelTable& table, const Select::Settings& settings) {
  if (!settings.keep.empty() && !settings.map_file.empty())
    fail(ErrorCode::settings, "keep and map-file are both set; choose one");
  std::vector<std::size_t> chosen =
      !settings.map_file.empty()
          ? load_channel_map(settings.map_file, table.size())
          : choose_channels("keep", settings.keep.empty() ? "all" : settings.keep, table);
  std::vector<bool> is_dropped(table.size());
  for (const std::size_t index : choose_channels("drop", settings.drop, table)) is_dropped[index] = true;
  std::erase_if(chosen, [&](std::size_t index) { return is_dropped[index]; });
  if (chosen.empty())
    fail(ErrorCode::settings, "keep={} and drop={} leave none of the {} channels", settings.keep,
         settings.drop, table.size());
  if (settings.keep.empty() && settings.map_file.empty())
    chosen.resize(std::min(chosen.size(), settings.constraints.channels.value_or(table.size())));
  return {selection_matrix(chosen), subset(renamed(table, settings.rename), chosen)};
}

}  // namespace

MatrixOp::MatrixOp(const OpContext& context, const Montage& montage, MatrixMultiply::Precision precision)
    : Op(context) {
  declared_output().table = montage.table;
  if (!is_identity(montage.matrix, input().channels()))
    multiply_.emplace(stream(), precision).set(montage.matrix, input().channels());
}

void MatrixOp::process(const Block& block, Output& output) {
  if (!multiply_) return output.put(block);
  Block result = new_block(block.first_frame, block.frames());
  multiply_->run(block, result);
  output.put(std::move(result));
}

Mix::Mix(const OpContext& context, const Settings& settings)
    : MatrixOp(context, montage_for(context.input.table, settings), settings.precision) {}

Interpolate::Interpolate(const OpContext& context, const Settings& settings)
    : MatrixOp(context, interpolation_montage(context.input.table, settings.scale_um, settings.exponent)) {
  const auto left = std::ranges::count_if(output().table, [](const Channel& channel) {
    return channel.is_electrode() && !channel.usable && !channel.is_outside;
  });
  if (left > 0)
    context.logger.warn(
        fmt::format("{} electrodes have no position or no sound neighbour, and stay unusable", left));
}

Select::Select(const OpContext& context, const Settings& settings)
    : MatrixOp(context, selection_for(context.input.table, settings)) {}

}  // namespace dsp
