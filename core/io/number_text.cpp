#include "core/io/number_text.h"

#include <algorithm>
#include <string>

#include "core/error.h"
#include "core/io/text.h"

namespace dsp {
namespace {

/// NaN and infinity count, so that a line of them is refused rather than taken for a header.
std::optional<double> number_in_cell(std::string_view cell) {
  std::string plain(cell.substr(cell.starts_with('+') ? 1 : 0));
  std::ranges::replace(plain, ',', '.');
  double number = 0;
  const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), number);
  if (end != plain.data() + plain.size() || error == std::errc::invalid_argument) return std::nullopt;
  return error == std::errc{} ? number : HUGE_VAL;
}

std::vector<std::string_view> cells_of_line(std::string_view line) {
  const std::size_t comment = std::min(line.find_first_of("#%"), line.find("//"));
  if (comment != std::string_view::npos && (comment == 0 || line[comment] == '#'))
    line = line.substr(0, comment);
  const auto has = [&](char mark) { return line.find(mark) != std::string_view::npos; };
  const bool has_tabs = has('\t') && line.find(",\t") == std::string_view::npos;
  const std::string_view separator = has(';') ? ";" : has_tabs ? "\t" : has(',') ? "," : " ";
  std::vector<std::string_view> cells;
  while (!line.empty()) {
    const std::string_view cell = trimmed(take_until(line, separator), "\" ");
    if (!cell.empty() || separator != " ") cells.push_back(cell);
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

}  // namespace

Parameters parse_number_table(std::string_view label, std::string_view text) {
  if (text.find('\0') != std::string_view::npos)
    fail(Fault::format, "{} is neither .npy nor UTF-8 text; save it as one of those", label);
  const std::string_view line_end = text.find('\n') == std::string_view::npos ? "\r" : "\n";
  Parameters table{{0, 0}};
  for (std::size_t line = 1; !text.empty(); ++line) {
    const auto cells = cells_of_line(take_until(text, line_end));
    const auto is_number = [](std::string_view cell) { return number_in_cell(cell).has_value(); };
    if (cells.empty() || (table.values.empty() && std::ranges::none_of(cells, is_number))) continue;
    for (const std::string_view cell : cells) {
      const auto number = number_in_cell(cell);
      if (!number || !std::isfinite(*number)) {
        fail(Fault::format, "{} has \"{:.40}\" in line {}, which is not a finite number", label, cell, line);
      }
      table.values.push_back(*number);
    }
    if (table.shape[0]++ == 0) table.shape[1] = cells.size();
    if (cells.size() != table.shape[1]) {
      fail(Fault::format, "{} has {} numbers in line {}, but {} in the lines before", label, cells.size(),
           line, table.shape[1]);
    }
  }
  if (table.values.empty()) fail(Fault::format, "{} holds no numbers", label);
  return table;
}

std::vector<double> parse_number_list(std::string_view property, std::string_view list) {
  std::vector<double> numbers;
  for (std::string_view rest = list; !rest.empty();) {
    const auto number = number_in_cell(take_until(rest, ","));
    if (!number || !std::isfinite(*number))
      fail(Fault::settings, "{}={:.80} is not a list of numbers such as 1,2.5", property, list);
    numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace dsp
