#include "core/io/formats/templates/template_file.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/design/learn/whitening.h"
#include "core/io/file/json.h"
#include "core/io/file/table_file.h"
#include "core/signal/channel_choice.h"

namespace dsp {
namespace {

using Columns = std::vector<std::size_t>;

/// The templates as their source has them, and how they relate to the signal.
struct StoredTemplates {
  enum class Scale {
    physical,  ///< The signal's unit.
    counts,    ///< Counts of the sorted file.
    whitened,  ///< Counts of Kilosort's whitened copy, in which the noise is 200.
  };

  Array waveforms;
  Scale scale = Scale::physical;

  [[nodiscard]] std::size_t count() const { return waveforms.shape[0]; }
  [[nodiscard]] std::size_t width() const { return waveforms.shape[2]; }
  std::span<double> of(std::size_t unit) {
    const std::size_t size = waveforms.values.size() / count();
    return std::span(waveforms.values).subspan(unit * size, size);
  }
};

using Scale = StoredTemplates::Scale;

/// A sorter leaves NaN as the template of a unit without spikes.
StoredTemplates checked_templates(const std::string& label, Array waveforms, const Logger& logger) {
  if (waveforms.shape.size() != 3 || waveforms.values.empty())
    fail(ErrorCode::settings, "templates-file={} is {}, but templates are units x frames x channels", label,
         describe_shape(waveforms.shape));
  StoredTemplates stored{std::move(waveforms)};
  std::size_t unusable = 0;
  for (std::size_t unit = 0; unit < stored.count(); ++unit) {
    if (std::ranges::all_of(stored.of(unit), [](double value) { return std::isfinite(value); })) continue;
    std::ranges::fill(stored.of(unit), 0);
    ++unusable;
  }
  if (unusable > 0)
    logger.warn(fmt::format("{} templates of {} hold NaN or infinity, and are left out", unusable, label));
  return stored;
}

/// SpikeInterface stores each unit on its own channels alone, and pads their list with -1.
void spread_over_channels(const SorterFolder& folder, Array& templates) {
  const auto map = folder.has("template_ind.npy") ? folder.array("channel_map.npy") : std::nullopt;
  if (!map) return;
  const std::size_t units = templates.shape[0], frames = templates.shape[1], kept = templates.shape[2],
                    width = map->values.size();
  const auto lists = folder.indices("template_ind.npy", width, units * kept);
  if (units * frames > limits::held_bytes / sizeof(double) / width)
    fail(ErrorCode::format, "the templates of {} on {} channels would pass the limit of {} GiB",
         folder.path().string(), width, limits::held_bytes >> 30);
  Array spread{{units, frames, width}, std::vector<double>(units * frames * width)};
  for (std::size_t index = 0; index < templates.values.size(); ++index) {
    if (const double channel = lists->values[index / (frames * kept) * kept + index % kept]; channel >= 0)
      spread.values[index / kept * width + static_cast<std::size_t>(channel)] = templates.values[index];
  }
  templates = std::move(spread);
}

void scale_to_amplitudes(const SorterFolder& folder, StoredTemplates& stored) {
  const auto amplitudes = folder.array("amplitudes.npy");
  const auto owners = amplitudes
                          ? folder.indices("spike_templates.npy", stored.count(), amplitudes->values.size())
                          : std::nullopt;
  if (!owners) return;
  std::vector<double> sums(stored.count()), counts(sums.size());
  for (std::size_t spike = 0; const double owner : owners->values) {
    const double amplitude = amplitudes->values[spike++];
    if (owner < 0 || !std::isfinite(amplitude)) continue;
    sums[static_cast<std::size_t>(owner)] += amplitude;
    ++counts[static_cast<std::size_t>(owner)];
  }
  for (std::size_t unit = 0; unit < sums.size(); ++unit) {
    const std::span<double> values = stored.of(unit);
    const double norm = std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
    for (double& value : values) value *= counts[unit] > 0 && norm > 0 ? sums[unit] / counts[unit] / norm : 0;
  }
}

/// Whether a square matrix is within half a percent of `factor` times the identity.
bool is_scaled_identity(const Array& matrix, std::size_t width, double factor) {
  for (std::size_t index = 0; const double value : matrix.values) {
    const bool is_diagonal = index++ % (width + 1) == 0;
    if (!(std::abs(value / factor - (is_diagonal ? 1 : 0)) <= (is_diagonal ? 0.005 : 1e-9))) return false;
  }
  return true;
}

/// Scales Kilosort's templates, and undoes their whitening as far as the folder allows.
void undo_whitening(const SorterFolder& folder, StoredTemplates& stored) {
  const std::size_t width = stored.width();
  std::optional<Array> inverse = folder.array("whitening_mat_inv.npy", width * width);
  // Where a folder has no matrix, Phy leaves an identity as the inverse.
  if (!folder.has("whitening_mat.npy") && !folder.has("whitening_mat_dat.npy") &&
      (!inverse || is_scaled_identity(*inverse, width, 1)))
    return;
  scale_to_amplitudes(folder, stored);

  // Kilosort 4, which alone writes this file, keeps the matrix as outputs by inputs. Earlier ones have its
  // transpose.
  const bool is_by_output = folder.has("whitening_mat_dat.npy");
  // In place of the true matrix, Kilosort 2.5, 3 and the first releases of 4 write their scale for integers.
  const auto is_stand_in = [&] { return is_scaled_identity(*inverse, width, 1 / normalised_resolution); };
  if (!inverse || (is_by_output && is_stand_in())) {
    inverse = folder.array(is_by_output ? "whitening_mat_dat.npy" : "whitening_mat.npy", width * width);
    inverse->values = inverse_of(inverse->values, width);
  }
  if (!std::ranges::all_of(inverse->values, [](double value) { return std::isfinite(value); }))
    fail(ErrorCode::format, "the whitening matrix of {} has no inverse; sort again", folder.path().string());
  stored.scale = !is_by_output && is_stand_in()                               ? Scale::whitened
                 : folder.setting("dtype").find("float") == std::string::npos ? Scale::counts
                                                                              : Scale::physical;
  std::vector<double> row(width);
  for (std::size_t start = 0; start < stored.waveforms.values.size(); start += width) {
    std::ranges::fill(row, 0);
    for (std::size_t from = 0; from < width; ++from) {
      const double value = stored.waveforms.values[start + from];
      for (std::size_t to = 0; to < width && value != 0; ++to)
        row[to] += value * inverse->values[is_by_output ? to * width + from : from * width + to];
    }
    std::ranges::copy(row, &stored.waveforms.values[start]);
  }
}

/// Only the folder of SpikeInterface's SortingAnalyzer has this file.
constexpr const char* analyzer_attributes = "recording_info/recording_attributes.json";

void check_rate(const SorterFolder& folder, const Signal& signal) {
  const std::string label = folder.path().string();
  std::optional<double> rate_hz = parse_number<double>(folder.setting("sample_rate"));
  if (folder.has(analyzer_attributes))
    rate_hz = Json(InputFile("", folder.path() / analyzer_attributes))["sampling_frequency"].positive();
  if (rate_hz && std::abs(*rate_hz / signal.rate.hz() - 1) > 1e-3) {
    fail(ErrorCode::settings,
         "templates-file={0} is for {1} Hz, but the signal has {2} Hz; put dspresample rate={1} before this "
         "element",
         label, *rate_hz, signal.rate.hz());
  }
}

StoredTemplates read_folder(const SorterFolder& folder, const Logger& logger) {
  const std::string label = folder.path().string();
  for (const char* name :
       {"templates.npy", "extensions/templates/average.npy", "extensions/templates/median.npy"}) {
    if (!folder.has(name)) continue;
    StoredTemplates stored = checked_templates(label, *folder.array(name), logger);
    spread_over_channels(folder, stored.waveforms);
    if (folder.has(analyzer_attributes) && folder.has("settings.json")) {
      const Json settings(InputFile("", folder.path() / "settings.json"));
      if (settings["return_in_uV"].number(settings["return_scaled"].number(1)) == 0)
        stored.scale = Scale::counts;
    }
    // SpikeInterface exports its templates as they are, in µV.
    if (!folder.has("channel_map_si.npy")) undo_whitening(folder, stored);
    return stored;
  }
  fail(ErrorCode::not_found, "templates-file={} has no templates.npy; compute and export the templates",
       label);
}

/// The first channel whose depth does not fit. Readers differ in where they measure from, and some spread the
/// shanks, so only the differences in y count.
const Channel* first_misplaced(const std::optional<Array>& positions, const ChannelTable& table,
                               const Columns& columns) {
  std::optional<double> shift_um;
  for (std::size_t index = 0; positions && index < columns.size(); ++index) {
    const Channel& channel = table[columns[index]];
    if (!channel.position) continue;
    const double y_um = positions->values[2 * index + 1] - channel.position->y_um;
    if (!shift_um) shift_um = y_um;
    if (std::abs(y_um - *shift_um) > 1) return &channel;
  }
  return nullptr;
}

/// The electrode at each of `positions`, with both layouts measured from their lower left corner. Nothing if
/// one is missing.
std::optional<Columns> columns_at(const Array& positions, const ChannelTable& table) {
  Position ours{HUGE_VAL, HUGE_VAL}, theirs = ours;
  const auto widen = [](Position& corner, double x_um, double y_um) {
    corner = {std::min(corner.x_um, x_um), std::min(corner.y_um, y_um)};
  };
  const Columns placed = channels_where(
      table, [](const Channel& channel) { return channel.is_electrode() && channel.position; });
  for (const std::size_t index : placed)
    widen(ours, table[index].position->x_um, table[index].position->y_um);
  for (std::size_t index = 0; index < positions.values.size(); index += 2)
    widen(theirs, positions.values[index], positions.values[index + 1]);
  const auto key = [](const Position& corner, double x_um, double y_um) {
    return std::pair(std::llround(x_um - corner.x_um), std::llround(y_um - corner.y_um));
  };
  std::map<std::pair<long long, long long>, std::size_t> sites;
  for (const std::size_t index : placed)
    sites.emplace(key(ours, table[index].position->x_um, table[index].position->y_um), index);
  Columns columns;
  for (std::size_t index = 0; index < positions.values.size(); index += 2) {
    const auto site = sites.extract(key(theirs, positions.values[index], positions.values[index + 1]));
    if (!site) return std::nullopt;
    columns.push_back(site.mapped());
  }
  return columns;
}

Columns columns_in_order(const std::string& label, const ChannelTable& table, std::size_t width) {
  Columns columns = channels_where(
      table, [&](const Channel& channel) { return width == table.size() || channel.is_electrode(); });
  if (columns.size() != width)
    fail(ErrorCode::settings,
         "templates-file={} has {} channels, but the signal has {} electrodes; sort this recording, or keep "
         "the same channels",
         label, width, columns.size());
  return columns;
}

Columns mapped_columns(const SorterFolder& folder, const ChannelTable& table, std::size_t width) {
  const auto map = folder.indices("channel_map.npy", limits::channels, width);
  if (!map) return columns_in_order(folder.path().string(), table, width);
  const auto [minimum, maximum] = std::ranges::minmax(map->values);
  const double recorded = parse_number<double>(folder.setting("n_channels_dat")).value_or(maximum + 1);
  // The sorted file may also have had sync words, which the signal lacks.
  if (minimum < 0 || maximum >= static_cast<double>(table.size()) ||
      recorded < static_cast<double>(std::ranges::count_if(table, &Channel::is_electrode))) {
    fail(ErrorCode::settings,
         "templates-file={} is for a recording of {} channels, but this one has {}; sort this recording, or "
         "keep the same channels",
         folder.path().string(), recorded, table.size());
  }
  return {map->values.begin(), map->values.end()};
}

Columns folder_columns(const SorterFolder& folder, const ChannelTable& table, const StoredTemplates& stored) {
  const auto positions = folder.array("channel_positions.npy", 2 * stored.width());
  // Here the channel map refers to the whitened copy, which has only the channels that were sorted.
  if (stored.scale == Scale::whitened) {
    for (const auto holds : {&Channel::is_electrode, &Channel::is_active}) {
      Columns columns = channels_where(table, holds);
      if (columns.size() == stored.width() && !first_misplaced(positions, table, columns)) return columns;
    }
    if (const auto columns = positions ? columns_at(*positions, table) : std::nullopt) return *columns;
  }
  Columns columns = mapped_columns(folder, table, stored.width());
  // A channel that was dropped on the way shifts the others, which their count alone does not show.
  if (const Channel* channel = first_misplaced(positions, table, columns)) {
    fail(
        ErrorCode::settings,
        "templates-file={} has channel {} at another depth than the signal; sort this recording, or keep the "
        "same channels",
        folder.path().string(), channel->name);
  }
  return columns;
}

/// Units of the signal for each unit of a folder's templates.
double folder_gain(const std::string& label, Scale scale, const Channel& channel, double chosen_gain) {
  const bool is_whitened = channel.resolution == normalised_resolution;
  if (scale != Scale::whitened && is_whitened)
    fail(ErrorCode::settings,
         "templates-file={} gives templates of the signal before whitening; take dspwhiten out", label);
  if (chosen_gain != 0) return chosen_gain;
  if (scale == Scale::whitened && !is_whitened) {
    fail(
        ErrorCode::settings,
        "templates-file={} has whitened templates but not their whitening matrix, as from Kilosort 2.5 or 3; "
        "put dspwhiten neighbours=32 before this element, or read Kilosort's temp_wh.dat with gain=0.005",
        label);
  }
  return scale != Scale::physical && channel.resolution != 0 ? channel.resolution : 1;
}

}  // namespace

Templates load_templates(const ArraySource& source, const Signal& signal, double chosen_gain,
                         const Logger& logger) {
  const std::string label = fmt::format("{}", source);
  std::optional<SorterFolder> folder;
  std::optional<Array> array;
  if (std::error_code ignored; !source.in_memory && std::filesystem::is_directory(source.path, ignored)) {
    folder.emplace(source.path);
  } else if (!source.in_memory) {
    array = read_npy_array(InputFile("templates-file", source.path));
  }
  const StoredTemplates stored =
      folder ? read_folder(*folder, logger)
             : checked_templates(label, array ? std::move(*array) : load_parameters("templates-file", source),
                                 logger);
  const std::size_t width = stored.width(), rows = stored.waveforms.values.size() / width;
  const Columns columns =
      folder ? folder_columns(*folder, signal.table, stored) : columns_in_order(label, signal.table, width);
  if (folder) check_rate(*folder, signal);
  if (rows * signal.channels() * sizeof(double) > limits::held_bytes)
    fail(ErrorCode::settings, "templates-file={} on {} channels would pass the limit of {} GiB", label,
         signal.channels(), limits::held_bytes >> 30);

  std::vector<double> gains(width);
  for (std::size_t column = 0; column < width; ++column) {
    const Channel& channel = signal.table[columns[column]];
    if (!channel.is_active()) continue;
    gains[column] = folder             ? folder_gain(label, stored.scale, channel, chosen_gain)
                    : chosen_gain != 0 ? chosen_gain
                                       : 1;
  }
  Templates templates{{{stored.count(), stored.waveforms.shape[1], signal.channels()},
                       std::vector<double>(rows * signal.channels())},
                      std::vector<std::int32_t>(stored.count())};
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t column = 0; column < width; ++column)
      templates.waveforms.values[row * signal.channels() + columns[column]] =
          gains[column] * stored.waveforms.values[row * width + column];
  }
  std::iota(templates.units.begin(), templates.units.end(), 0);
  if (folder) templates.units = curated_units(*folder, stored.count(), logger);
  return templates;
}

}  // namespace dsp
