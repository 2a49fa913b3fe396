#include "core/io/formats/template_file.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/file/input_file.h"
#include "core/signal/channel_choice.h"

namespace dsp {
namespace {

namespace files = std::filesystem;

Array load_unit_array(const ArraySource& source) {
  Array file = load_parameters("templates-file", source);
  if (file.shape.size() != 3 || file.values.empty())
    fail(ErrorCode::settings, "templates-file={} is {}, but templates are units x frames x channels", source,
         describe_shape(file.shape));
  return file;
}

/// Never an empty array.
std::optional<Array> load_if_there(const files::path& path, std::optional<std::size_t> size = {}) {
  if (!files::exists(path)) return std::nullopt;
  Array file = load_parameters("", path);
  if (file.values.empty())
    fail(ErrorCode::format, "{} holds no numbers; sort or export again", path.string());
  if (size && file.values.size() != *size)
    fail(ErrorCode::format, "{} is {}, but the files beside it call for {} numbers", path.string(),
         describe_shape(file.shape), *size);
  return file;
}

/// The value of a line such as "sample_rate = 30000." in params.py, or nothing.
std::string sorter_text(const files::path& folder, std::string_view name) {
  if (!files::exists(folder / "params.py")) return "";
  const std::string text = InputFile("", folder / "params.py").text();
  for (std::string_view rest = text; !rest.empty();) {
    std::string_view line = take_until(rest, "\r\n");
    if (take_until(line, "=") == name) return std::string(take_until(line, "#"));
  }
  return "";
}

std::optional<double> sorter_setting(const files::path& folder, std::string_view name) {
  return parse_number<double>(sorter_text(folder, name));
}

/// SpikeInterface stores each unit on its own channels alone, and pads their list with -1.
void spread_over_channels(const files::path& folder, Array& templates) {
  const std::size_t units = templates.shape[0], frames = templates.shape[1], kept = templates.shape[2];
  const auto lists = load_if_there(folder / "template_ind.npy", units * kept);
  const auto map = lists ? load_if_there(folder / "channel_map.npy") : std::nullopt;
  if (!map) return;
  const std::size_t width = map->values.size();
  if (std::ranges::max(lists->values) >= static_cast<double>(width) ||
      units * frames > limits::held_bytes / sizeof(double) / width)
    fail(ErrorCode::format, "template_ind.npy in {} does not fit the {} channels of channel_map.npy",
         folder.string(), width);
  Array spread{{units, frames, width}, std::vector<double>(units * frames * width)};
  for (std::size_t index = 0; index < templates.values.size(); ++index) {
    if (const double channel = lists->values[index / (frames * kept) * kept + index % kept]; channel >= 0)
      spread.values[index / kept * width + static_cast<std::size_t>(channel)] = templates.values[index];
  }
  templates = std::move(spread);
}

/// A channel that was dropped on the way shifts the others, which their count alone does not show.
void check_positions(const files::path& folder, const ChannelTable& table,
                     const std::vector<std::size_t>& columns) {
  const auto sorted = load_if_there(folder / "channel_positions.npy", 2 * columns.size());
  std::optional<Position> shift;
  for (std::size_t index = 0; sorted && index < columns.size(); ++index) {
    const Channel& channel = table[columns[index]];
    if (!channel.position) continue;
    // Readers differ in where they measure from, and some spread the shanks.
    const double y_um = sorted->values[2 * index + 1] - channel.position->y_um;
    if (!shift) shift = {0, y_um};
    if (std::abs(y_um - shift->y_um) > 1)
      fail(ErrorCode::settings,
           "templates-file={} has channel {} at another depth than the signal; sort this recording, or keep "
           "the same "
           "channels",
           folder.string(), channel.name);
  }
}

void warn_of_curation(const files::path& folder, const Logger& logger) {
  const auto clusters = load_if_there(folder / "spike_clusters.npy");
  const auto owners = clusters ? load_if_there(folder / "spike_templates.npy") : std::nullopt;
  if (owners && owners->values != clusters->values)
    logger.warn(fmt::format(
        "the clusters of {} were merged or split; `unit` is still the index of a template", folder.string()));
}

void scale_to_amplitudes(const files::path& folder, Array& templates) {
  const auto amplitudes = load_if_there(folder / "amplitudes.npy");
  const auto owners =
      amplitudes ? load_if_there(folder / "spike_templates.npy", amplitudes->values.size()) : std::nullopt;
  if (!owners) return;
  std::vector<double> sums(templates.shape[0]), counts(sums.size());
  for (std::size_t spike = 0; const double owner : owners->values) {
    if (owner < 0 || owner >= static_cast<double>(sums.size()))
      fail(ErrorCode::format, "spike_templates.npy in {} names the template {}, but there are {}",
           folder.string(), owner, sums.size());
    sums[static_cast<std::size_t>(owner)] += amplitudes->values[spike++];
    ++counts[static_cast<std::size_t>(owner)];
  }
  const std::size_t size = templates.values.size() / sums.size();
  for (std::size_t unit = 0; unit < sums.size(); ++unit) {
    const auto values = std::span(templates.values).subspan(unit * size, size);
    const double norm = std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
    for (double& value : values) value *= counts[unit] > 0 && norm > 0 ? sums[unit] / counts[unit] / norm : 0;
  }
}

void undo_whitening(const files::path& folder, Array& templates) {
  const std::size_t width = templates.shape[2];
  const auto inverse = load_if_there(folder / "whitening_mat_inv.npy", width * width);
  if (!inverse) return;
  // Kilosort 4, which alone writes this file, keeps the matrix as outputs by inputs. Earlier ones have its
  // transpose.
  const bool is_by_output = files::exists(folder / "whitening_mat_dat.npy");
  std::vector<double> row(width);
  for (std::size_t start = 0; start < templates.values.size(); start += width) {
    std::ranges::fill(row, 0);
    for (std::size_t from = 0; from < width; ++from) {
      const double value = templates.values[start + from];
      for (std::size_t to = 0; to < width && value != 0; ++to)
        row[to] += value * inverse->values[is_by_output ? to * width + from : from * width + to];
    }
    std::ranges::copy(row, &templates.values[start]);
  }
}

std::vector<std::size_t> template_columns(const files::path& path, const ChannelTable& table,
                                          std::size_t width) {
  if (const auto map =
          files::is_directory(path) ? load_if_there(path / "channel_map.npy", width) : std::nullopt) {
    const auto [minimum, maximum] = std::ranges::minmax(map->values);
    const double recorded = sorter_setting(path, "n_channels_dat").value_or(maximum + 1);
    // The sorted file may also have had sync words, which the signal lacks.
    if (minimum < 0 || maximum >= static_cast<double>(table.size()) ||
        recorded < static_cast<double>(std::ranges::count_if(table, &Channel::is_electrode))) {
      fail(ErrorCode::settings,
           "templates-file={} is for a recording of {} channels, but this one has {}; sort this recording, "
           "or keep the same channels",
           path.string(), recorded, table.size());
    }
    return {map->values.begin(), map->values.end()};
  }
  auto columns = channels_where(
      table, [&](const Channel& channel) { return width == table.size() || channel.is_electrode(); });
  if (columns.size() != width)
    fail(ErrorCode::settings,
         "templates-file={} has {} channels, but the signal has {} electrodes; sort this recording, or keep "
         "the same channels",
         path.string(), width, columns.size());
  return columns;
}

}  // namespace

Array load_templates(const ArraySource& source, const Signal& signal, double chosen_gain,
                     const Logger& logger) {
  const files::path path = fmt::format("{}", source);
  const bool is_folder = !source.in_memory && files::is_directory(path);
  Array stored = load_unit_array(is_folder ? ArraySource{path / "templates.npy"} : source);
  if (is_folder) spread_over_channels(path, stored);
  // Kilosort's are whitened, and of the file's counts. SpikeInterface exports them as they are, in µV.
  const bool is_whitened = is_folder && files::exists(path / "whitening_mat_inv.npy");
  const bool is_in_counts = is_whitened && sorter_text(path, "dtype").find("float") == std::string::npos;
  const std::size_t width = stored.shape[2], rows = stored.values.size() / width;
  const std::vector<std::size_t> columns = template_columns(path, signal.table, width);
  if (is_folder) {
    if (const auto rate_hz = sorter_setting(path, "sample_rate");
        rate_hz && std::abs(*rate_hz / signal.rate.hz() - 1) > 1e-3)
      fail(ErrorCode::settings,
           "templates-file={} is for {} Hz, but the signal has {} Hz; put dspresample rate={} before this "
           "element",
           path.string(), *rate_hz, signal.rate.hz(), *rate_hz);
    check_positions(path, signal.table, columns);
    warn_of_curation(path, logger);
  }
  if (is_whitened) {
    scale_to_amplitudes(path, stored);
    undo_whitening(path, stored);
  }
  if (rows * signal.channels() * sizeof(double) > limits::held_bytes)
    fail(ErrorCode::settings, "templates-file={} on {} channels would pass the limit of {} GiB",
         path.string(), signal.channels(), limits::held_bytes >> 30);

  std::vector<double> gains(width);
  for (std::size_t column = 0; column < width; ++column) {
    const Channel& channel = signal.table[columns[column]];
    if (!channel.is_active()) continue;
    if (is_folder && channel.resolution == normalised_resolution)
      fail(ErrorCode::settings,
           "templates-file={} gives templates of the signal before whitening; take dspwhiten out",
           path.string());
    gains[column] = chosen_gain != 0                          ? chosen_gain
                    : is_in_counts && channel.resolution != 0 ? channel.resolution
                                                              : 1;
  }
  Array templates{{stored.shape[0], stored.shape[1], signal.channels()},
                  std::vector<double>(rows * signal.channels())};
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t column = 0; column < width; ++column)
      templates.values[row * signal.channels() + columns[column]] =
          gains[column] * stored.values[row * width + column];
  }
  return templates;
}

}  // namespace dsp
