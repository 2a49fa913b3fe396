#include "core/io/file/parameter_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "core/base/error.h"
#include "core/base/number_text.h"
#include "core/base/text.h"
#include "core/io/file/json.h"
#include "core/io/file/npy_header.h"
#include "core/io/file/table_file.h"
#include "core/io/file/time_column.h"

namespace dsp {
namespace {

Array checked_finite(const std::string& label, Array array) {
  const auto found = std::ranges::find_if(array.values, [](double value) { return !std::isfinite(value); });
  if (found != array.values.end())
    fail(ErrorCode::format, "{} holds {} at element {}; all must be finite", label, *found,
         found - array.values.begin());
  return array;
}

/// Loads an array as it is, and leaves a table to `from_table`.
Array load_with(std::string_view property, const ArraySource& source, const TableHints& hints,
                const std::function<Array(const Table&)>& from_table) {
  if (!source.in_memory) {
    const InputFile file(property, source.path);
    std::optional<Array> array = read_npy_array(file);
    return array ? checked_finite(file.label(), std::move(*array)) : from_table(read_table(file, hints));
  }
  const Array& array = *source.in_memory;
  const std::string label = fmt::format("{}={}", property, source);
  // In double, so that the product cannot wrap around to the right size.
  double elements = 1;
  for (const std::size_t size : array.shape) elements *= static_cast<double>(size);
  if (elements != static_cast<double>(array.values.size()))
    fail(ErrorCode::settings, "{} has the shape {}, but {} numbers", label, describe_shape(array.shape),
         array.values.size());
  return checked_finite(label, array);
}

/// The order that puts `count` rows or columns with these names in the order of the channels. Names that are
/// not the channels' leave it as it is.
std::vector<std::size_t> channel_order(const Table& table, const std::vector<std::string>& names,
                                       std::size_t count, const ChannelTable& channels) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  if (names.size() != count || channels.empty()) return order;
  std::map<std::string_view, std::size_t> index_of;
  for (std::size_t index = 0; index < channels.size(); ++index) index_of.emplace(channels[index].name, index);
  const auto is_channel = [&](const std::string& name) { return index_of.contains(name); };
  if (index_of.size() == channels.size() && std::ranges::all_of(names, is_channel)) {
    std::ranges::stable_sort(order, {}, [&](std::size_t place) { return index_of[names[place]]; });
    if (std::set(names.begin(), names.end()).size() < count)
      fail(ErrorCode::format, "{} names a channel twice", table.label());
  } else if (std::ranges::all_of(names,
                                 [](const std::string& name) { return number_in_cell(name).has_value(); })) {
    std::ranges::stable_sort(order, {}, [&](std::size_t place) { return *number_in_cell(names[place]); });
  } else if (index_of.size() == channels.size() && std::ranges::any_of(names, is_channel)) {
    fail(ErrorCode::settings, "{} goes by the channels' names, but no channel is named {}", table.label(),
         json_string(*std::ranges::find_if_not(names, is_channel)));
  }
  return order;
}

/// `matrix` is `table`'s, or one of its columns.
Array in_channel_order(const Table& table, const Array& matrix, const ChannelTable& by_row,
                       const ChannelTable& by_column) {
  const std::size_t width = matrix.shape[1];
  const std::vector<std::size_t> columns = channel_order(table, table.headings(), width, by_column);
  Array ordered{matrix.shape};
  for (const std::size_t row : channel_order(table, table.row_names(), matrix.shape[0], by_row)) {
    for (const std::size_t column : columns) ordered.values.push_back(matrix.values[row * width + column]);
  }
  return ordered;
}

/// Whether a heading says that its column is what `property` wants: "gain" or "Gains" for "gains-file".
bool names_values_of(std::string_view property, std::string_view heading) {
  const auto singular = [](std::string name) {
    if (name.ends_with('s')) name.pop_back();
    return name;
  };
  const std::string name = singular(plain_heading(heading)),
                    wanted = singular(std::string(take_until(property, "-")));
  return name == wanted || name == "value" ||
         (wanted == "tap" && (name == "coefficient" || name == "weight" || name == "h"));
}

Array load_column(std::string_view property, const ArraySource& source, const ChannelTable& channels,
                  std::size_t size) {
  const auto knows = [&](std::string_view heading) { return names_values_of(property, heading); };
  return load_with(property, source, {TableHints::Content::list, knows, size}, [&](const Table& table) {
    const std::vector<std::string>& headings = table.headings();
    auto named = std::find_if(headings.rbegin(), headings.rend(), knows);
    // Beside other numbers, a first column "tap" may only count them.
    if (headings.size() == 2 && plain_heading(headings[0]) == "tap" && table.rows() > 1 &&
        table.numbers(0)[1] == table.numbers(0)[0] + 1)
      named = headings.rbegin();
    // A single row may have a column for each channel.
    const bool is_named = named != headings.rend() && !(table.rows() == 1 && table.columns() == size);
    const Array values =
        is_named ? Array{{table.rows(), 1}, table.numbers(headings.rend() - named - 1)} : table.matrix();
    const bool is_by_row = table.rows() == channels.size() && (size > 0 || values.shape[1] > 1),
               is_by_column = size > 1 && values.shape[1] == size;
    return in_channel_order(table, values, is_by_row ? channels : ChannelTable(),
                            is_by_column ? channels : ChannelTable());
  });
}

double sidecar_rate_hz(const std::string& path, Rate otherwise) {
  if (!exists_at(path + ".json")) return otherwise.hz();
  const Json rate = Json(InputFile("", path + ".json"))["rate"];
  return rate ? rate.positive() : otherwise.hz();
}

}  // namespace

Array load_parameters(std::string_view property, const std::filesystem::path& path) {
  return load_parameters(property, ArraySource{path.string()});
}

Array load_parameters(std::string_view property, const ArraySource& source) {
  return load_with(property, source, {}, &Table::matrix);
}

Array load_channel_matrix(std::string_view property, const ArraySource& source,
                          const ChannelTable& channels) {
  return load_with(property, source, {}, [&](const Table& table) {
    const auto is_heading = [headings = std::set(table.headings().begin(), table.headings().end())](
                                const std::string& name) { return headings.contains(name); };
    const bool is_square =
        table.rows() == table.columns() && std::ranges::all_of(table.row_names(), is_heading);
    return in_channel_order(table, table.matrix(), is_square ? channels : ChannelTable(), channels);
  });
}

Array load_list(std::string_view property, const ArraySource& source, const ChannelTable& channels) {
  return load_column(property, source, channels, 0);
}

std::vector<double> load_channel_values(std::string_view property, const ArraySource& source,
                                        const ChannelTable& channels) {
  Array file = load_column(property, source, channels, channels.size());
  if (!file.is_vector() || file.values.size() != channels.size()) {
    fail(ErrorCode::settings, "{0}={1} is {2}, but {3} channels need {3} numbers in one row or column",
         property, source, describe_shape(file.shape), channels.size());
  }
  return std::move(file.values);
}

std::vector<double> channel_values(std::string_view property, std::string_view list,
                                   const ArraySource& source, const ChannelTable& channels) {
  if (!source.empty()) {
    if (!list.empty()) fail(ErrorCode::settings, "{0} and {0}-file are both set; choose one", property);
    return load_channel_values(fmt::format("{}-file", property), source, channels);
  }
  std::vector<double> values = parse_number_list(property, list);
  if (values.size() == 1) values.resize(channels.size(), values.front());
  if (!values.empty() && values.size() != channels.size()) {
    fail(ErrorCode::settings, "{0} has {1} numbers, but {2} channels need {2}, or one for all", property,
         values.size(), channels.size());
  }
  return values;
}

std::vector<double> load_times(std::string_view property, const ArraySource& source, Rate rate,
                               const Logger& logger) {
  const auto knows = [](std::string_view heading) { return time_column(heading).is_named; };
  Array file = load_with(property, source, {TableHints::Content::times, knows}, [&](const Table& table) {
    if (table.has_doubtful_header())
      logger.warn(table.label() + " starts with 0, which is taken for pandas' header; write a time as 0.0");
    if (table.headings().empty()) return table.matrix();
    const std::optional<std::size_t> column = table.columns() == 1 ? 0 : find_times(table.headings());
    if (!column) fail(ErrorCode::format, "{} has no column named time, onset or frame", table.label());
    double unit_s = time_column(table.headings()[*column]).unit_s;
    std::vector<double> times = table.times(*column, unit_s);
    if (const auto missing = std::erase_if(times, [](double time) { return std::isnan(time); }); missing > 0)
      logger.warn(fmt::format("{} has {} rows without a time, which are left out", table.label(), missing));
    if (unit_s == 0) unit_s = 1 / sidecar_rate_hz(source.path, rate);
    for (double& time : times) time *= unit_s;
    return Array{{times.size()}, times};
  });
  if (!file.is_vector()) {
    fail(ErrorCode::settings, "{}={} is {}, but times are one row or column, or a column headed time",
         property, source, describe_shape(file.shape));
  }
  return std::move(file.values);
}

std::vector<std::string> parse_names(std::string label, std::string text, std::size_t count) {
  const auto knows = [](std::string_view heading) {
    static const std::set<std::string> known{"name",    "names", "channelname", "channelnames", "chname",
                                             "chnames", "label", "labels",      "channel",      "channels"};
    return known.contains(plain_heading(heading));
  };
  const Table table(std::move(label), std::move(text), {TableHints::Content::names, knows, count});
  const std::vector<std::string>& headings = table.headings();
  std::optional<std::size_t> named;
  for (std::size_t column = 0; column < headings.size(); ++column) {
    // Beside a column "name", a column "channel" holds indices.
    if (knows(headings[column]) && (!named || plain_heading(headings[*named]) == "channel")) named = column;
  }
  std::vector<std::string> names;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    for (std::size_t column = 0; column < table.columns(); ++column) {
      if (std::string name = table.text(row, column); named.value_or(column) == column && !name.empty())
        names.push_back(std::move(name));
    }
  }
  return names;
}

Array dense_parameters(const SparseMatrix& matrix, std::size_t columns) {
  Array dense{{matrix.size(), columns}, std::vector<double>(matrix.size() * columns)};
  for (std::size_t row = 0; row < matrix.size(); ++row) {
    for (std::size_t term = 0; term < matrix[row].columns.size(); ++term)
      dense.values[row * columns + matrix[row].columns[term]] = matrix[row].weights[term];
  }
  return dense;
}

void save_parameters(const Destination& destination, const Array& parameters) {
  const std::string header =
      npy_header("'<f8'", parameters.shape.at(0), std::span(parameters.shape).subspan(1));
  OutputFile file(destination, OutputFile::Visible::when_closed);
  file.append(std::as_bytes(std::span(header)));
  file.append(std::as_bytes(std::span(parameters.values)));
  file.close();
}

}  // namespace dsp
