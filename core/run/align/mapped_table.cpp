#include "core/run/align/mapped_table.h"

#include <fmt/ranges.h>

#include "core/base/number_text.h"
#include "core/base/text.h"
#include "core/io/file/time_column.h"

namespace dsp {
namespace {

struct TimesColumn {
  std::size_t index;
  /// 0 for frames.
  double unit_s;
  std::vector<double> values;
};

std::vector<std::string_view> listed_names(std::string_view list) {
  std::vector<std::string_view> names;
  while (!list.empty()) names.push_back(take_until(list, ","));
  return names;
}

TimesColumn column_at(const Table& table, std::size_t index, double usual_unit_s = 1) {
  const TimeColumn meaning = table.headings().empty() ? TimeColumn{} : time_column(table.headings()[index]);
  const double unit_s = meaning.has_unit ? meaning.unit_s : usual_unit_s;
  return {index, unit_s, table.times(index, unit_s)};
}

std::size_t named_column(const Table& table, std::string_view name) {
  const std::vector<std::string>& headings = table.headings();
  std::size_t index = std::ranges::find(headings, plain_heading(name), plain_heading) - headings.begin();
  if (index == headings.size()) index = parse_number<std::size_t>(name).value_or(0) - 1;
  if (index >= table.columns()) {
    fail(ErrorCode::settings, "{} has no column {}; set columns to {}", table.label(), name,
         headings.empty() ? fmt::format("numbers from 1 to {}", table.columns())
                          : fmt::format("some of: {}", fmt::join(headings, ", ")));
  }
  return index;
}

bool holds_numbers(const Table& table, std::size_t column) {
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (!table.is_missing(row, column) && !number_in_cell(table.text(row, column))) return false;
  }
  return true;
}

/// Whether the seconds by which `other` is later than `first` are as `holds` wants them, in each row that has
/// both.
bool in_all_rows(const TimesColumn& first, const TimesColumn& other, Rate rate, const auto& holds) {
  const auto unit_s = [&](const TimesColumn& column) {
    return column.unit_s > 0 ? column.unit_s : 1 / rate.hz();
  };
  for (std::size_t row = 0; row < first.values.size(); ++row) {
    const double later_s = other.values[row] * unit_s(other) - first.values[row] * unit_s(first);
    if (!std::isnan(later_s) && !holds(later_s)) return false;
  }
  return true;
}

/// TPrime takes the first number of each line. One row is a list too.
std::vector<TimesColumn> columns_without_headings(const Table& table, Rate rate) {
  std::vector<TimesColumn> columns{column_at(table, 0)};
  if (table.columns() == 1 || !holds_numbers(table, 1)) return columns;
  const TimesColumn second = column_at(table, 1);
  if (table.rows() == 1 ||
      (std::ranges::is_sorted(second.values) &&
       in_all_rows(columns[0], second, rate, [](double later_s) { return later_s >= 0; }))) {
    fail(ErrorCode::settings,
         "{} has no headings, and its second column may hold times too; set columns=1 or columns=1,2, or put "
         "each time on a line of its own",
         table.label());
  }
  return columns;
}

bool names_an_end(std::string_view heading) {
  const std::string name = plain_heading(heading);
  return std::ranges::any_of(std::array{"end", "stop", "offset"}, [&](std::string_view word) {
    return name.starts_with(word) && (name == word || time_column(name.substr(word.size())).is_named);
  });
}

/// Whether a column such as NWB's "stim_on_time" is a moment within each trial, and not a duration.
bool lies_within(const TimesColumn& column, const TimesColumn& start, const TimesColumn& end, Rate rate) {
  const auto is_not_earlier = [](double later_s) { return later_s >= 0; };
  return std::ranges::count_if(column.values, [](double value) { return !std::isnan(value); }) > 1 &&
         in_all_rows(start, column, rate, is_not_earlier) && in_all_rows(column, end, rate, is_not_earlier);
}

bool may_name_a_moment(std::string_view heading) {
  const std::string name = plain_heading(heading);
  return std::ranges::any_of(std::array{"time", "onset", "offset"},
                             [&](const char* word) { return name.find(word) != std::string::npos; });
}

std::vector<TimesColumn> columns_of_times(const Table& table, std::string_view list, Rate rate) {
  std::vector<TimesColumn> columns;
  const auto is_new = [&](std::size_t index) {
    return std::ranges::count(columns, index, &TimesColumn::index) == 0;
  };
  for (const std::string_view name : listed_names(list)) {
    if (const std::size_t index = named_column(table, name); is_new(index))
      columns.push_back(column_at(table, index));
  }
  const std::vector<std::string>& headings = table.headings();
  if (columns.empty()) {
    if (headings.empty()) return columns_without_headings(table, rate);
    const std::optional<std::size_t> first = table.columns() == 1 ? 0 : find_times(headings);
    if (!first)
      fail(ErrorCode::settings, "{} has no column named time, onset or frame; set columns to some of: {}",
           table.label(), fmt::join(headings, ", "));
    columns.push_back(column_at(table, *first));
  }
  // A heading alone does not tell: a frame may be a camera's, and an offset a distance.
  for (std::size_t index = 0; index < headings.size(); ++index) {
    const bool is_end = list.empty() && names_an_end(headings[index]);
    if (!is_new(index) || !(is_end || time_column(headings[index]).is_named) || !holds_numbers(table, index))
      continue;
    TimesColumn other = column_at(table, index, is_end ? columns[0].unit_s : 1);
    const auto fits = [&](double later_s) {
      return is_end ? later_s >= 0 : std::abs(later_s) <= 1e-3 + 1.5 / rate.hz();
    };
    if (in_all_rows(columns[0], other, rate, fits)) columns.push_back(std::move(other));
  }
  const auto end = std::ranges::find_if(columns, [&](const TimesColumn& column) {
    return list.empty() && names_an_end(headings[column.index]);
  });
  if (end == columns.end()) return columns;
  const std::size_t end_place = end - columns.begin();
  for (std::size_t index = 0; index < headings.size(); ++index) {
    if (!is_new(index) || !may_name_a_moment(headings[index]) || !holds_numbers(table, index)) continue;
    if (TimesColumn other = column_at(table, index, columns[0].unit_s);
        lies_within(other, columns[0], columns[end_place], rate))
      columns.push_back(std::move(other));
  }
  return columns;
}

}  // namespace

Table open_time_table(const InputFile& file, std::string_view columns) {
  const auto knows = [&](std::string_view heading) {
    return time_column(heading).is_named ||
           (!number_in_cell(heading) &&
            std::ranges::count(listed_names(columns), plain_heading(heading), plain_heading) > 0);
  };
  return read_table(file, {.content = TableHints::Content::times, .knows = knows, .has_prose = true});
}

MappedTable map_table(const Table& table, std::string_view columns, const InputClock& clock) {
  if (table.has_doubtful_header())
    fail(ErrorCode::format,
         "{} starts with 0, which may be pandas' header; save it with header=False, or write a time as 0.0",
         table.label());
  MappedTable mapped;
  const std::string_view source = table.source();
  const Rate from = clock.alignment.from.rate(), to = clock.alignment.to.rate();
  std::map<const char*, std::pair<std::size_t, std::string>> changes;
  for (const auto& [index, unit_s, values] :
       table.rows() == 0 ? std::vector<TimesColumn>() : columns_of_times(table, columns, from)) {
    bool has_commas = false;
    for (std::size_t row = 0; row < table.rows(); ++row)
      has_commas = has_commas || table.cell(row, index).find(',') != std::string_view::npos;
    for (std::size_t row = 0; row < table.rows(); ++row) {
      const double time_s =
          std::isnan(values[row]) ? NAN : clock(values[row] * (unit_s > 0 ? unit_s : 1 / from.hz()));
      if (mapped.columns.empty()) mapped.times_s.push_back(time_s);
      if (std::isnan(time_s)) continue;
      // Nanoseconds, as in the files of dspeventsink. Three decimals after a comma could be read as
      // thousands.
      const int decimals = unit_s >= 1 ? 9 : unit_s >= 1e-3 ? 6 : 4;
      std::string text =
          unit_s > 0 ? fmt::format("{:.{}f}", time_s / unit_s, decimals) : std::to_string(to.frames(time_s));
      if (has_commas) std::ranges::replace(text, '.', ',');
      const std::string_view cell = trimmed(table.cell(row, index), "\" ");
      changes[cell.data()] = {cell.size(), std::move(text)};
    }
    mapped.columns.push_back(table.headings().empty() ? std::to_string(index + 1) : table.headings()[index]);
  }
  const char* done = source.data();
  for (const auto& [place, change] : changes) {
    mapped.text.append(done, place).append(change.second);
    done = place + change.first;
  }
  mapped.text.append(done, source.data() + source.size());
  return mapped;
}

}  // namespace dsp
