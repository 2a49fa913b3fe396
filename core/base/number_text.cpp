#include "core/base/number_text.h"

#include <algorithm>
#include <string>

#include "core/base/error.h"
#include "core/base/text.h"

namespace dsp {
namespace {

/// NaN and infinity count, so that a line of them is refused rather than taken for a header.
std::optional<double> number_in_cell(std::string_view cell) {
  std::string plain(cell.substr(cell.starts_with('+') ? 1 : 0));
  std::ranges::replace(plain, ',', '.');
  if (constexpr std::string_view minus = "\u2212"; plain.starts_with(minus))
    plain.replace(0, minus.size(), "-");
  double number = 0;
  const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), number);
  if (end != plain.data() + plain.size() || error == std::errc::invalid_argument) return std::nullopt;
  return error == std::errc{} ? number : HUGE_VAL;
}

/// Where a comment begins with #. A spreadsheet's error, such as #N/A or #DIV/0!, stands for a number
/// instead.
std::size_t find_hash_comment(std::string_view line) {
  const std::size_t start = line.find('#');
  if (start == std::string_view::npos) return start;
  const std::string_view rest = line.substr(start + 1);
  const std::string_view name = rest.substr(0, rest.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ/0"));
  const bool is_error =
      name == "N/A" || name == "NV" || (!name.empty() && rest.find_first_of("!?") == name.size());
  return is_error ? std::string_view::npos : start;
}

std::vector<std::string_view> cells_of_line(std::string_view line) {
  line = line.substr(
      0, std::min({find_hash_comment(line), line.starts_with('%') ? 0 : line.find(" %"), line.find("//")}));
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

/// Names, or a title that may have a number in it. A number that is misspelt makes no header.
bool is_header(const std::vector<std::string_view>& cells, std::string_view line) {
  const auto is_word = [](std::string_view cell) {
    const std::size_t digit = cell.find_first_of("0123456789");
    const auto is_letter = [](char mark) { return (mark | 0x20) >= 'a' && (mark | 0x20) <= 'z'; };
    return !number_in_cell(cell) && !cell.starts_with('#') &&
           (digit == std::string_view::npos || std::ranges::any_of(cell.substr(0, digit), is_letter));
  };
  const auto words = std::ranges::count_if(cells, is_word);
  return words == std::ssize(cells) ||
         (line.find_first_of(",;\t") == std::string_view::npos && 2 * words >= std::ssize(cells));
}

/// Finds the two tables that could be read in another way just as well.
class Ambiguities {
 public:
  void see(const std::vector<std::string_view>& cells, std::string_view line, bool is_first) {
    const auto is_digits = [](std::string_view cell) {
      return cell.find_first_not_of("0123456789") == std::string_view::npos;
    };
    const bool is_like_decimal = cells.size() == 2 &&
                                 line.find_first_not_of("+-0123456789,") == std::string_view::npos &&
                                 is_digits(cells[1]);
    are_all_like_decimals_ = are_all_like_decimals_ && (is_like_decimal || (cells.size() == 1 && !is_first));
    has_long_fraction_ = has_long_fraction_ || (is_like_decimal && cells[1].size() > 1);
    if (is_first) {
      std::size_t index = 0;
      starts_by_counting_ =
          cells.size() > 1 && line.find(',') != std::string_view::npos &&
          std::ranges::all_of(cells, [&](std::string_view cell) { return cell == std::to_string(index++); });
    }
    has_point_ = has_point_ || line.find('.') != std::string_view::npos;
  }

  void check(std::string_view label) const {
    if (are_all_like_decimals_ && has_long_fraction_)
      fail(ErrorCode::format,
           "{} may be one column with decimal commas, or two columns; end each line with a semicolon, or put "
           "a space after each comma",
           label);
    if (starts_by_counting_ && has_point_)
      fail(ErrorCode::format,
           "{} starts with 0,1,..., which may be pandas' header; save it with header=False, or write that "
           "row as 0.0,1.0,...",
           label);
  }

 private:
  bool are_all_like_decimals_ = true, has_long_fraction_ = false, starts_by_counting_ = false,
       has_point_ = false;
};

/// Beside 0,5 the cell 1.500 may be one and a half or fifteen hundred, and so may 1,500 beside 0.5.
class Separators {
 public:
  void see(std::string_view label, std::string_view cell) {
    const std::string_view digits = trimmed(cell, "+-");
    const std::size_t place = digits.find_first_of(".,");
    if (place == std::string_view::npos) return;
    (digits[place] == '.' ? has_point_ : has_comma_) = true;
    if (place >= 1 && place <= 3 && digits[0] != '0' && digits.size() == place + 4) like_thousands_ = cell;
    if (has_point_ && has_comma_ && !like_thousands_.empty())
      fail(ErrorCode::format,
           "{} has both points and commas in its numbers, so {} is unclear; save it without separators of "
           "thousands",
           label, like_thousands_);
  }

 private:
  bool has_point_ = false, has_comma_ = false;
  std::string_view like_thousands_;
};

}  // namespace

Array parse_number_table(std::string_view label, std::string_view text) {
  if (text.find('\0') != std::string_view::npos)
    fail(ErrorCode::format, "{} is neither .npy nor UTF-8 text; save it as one of those", label);
  const std::string_view line_end = text.find('\n') == std::string_view::npos ? "\r" : "\n";
  Array table{{0, 0}};
  Ambiguities ambiguities;
  Separators separators;
  bool has_header = false;
  for (std::size_t line = 1; !text.empty(); ++line) {
    const std::string_view words = take_until(text, line_end);
    const auto cells = cells_of_line(words);
    if (cells.empty()) continue;
    if (table.values.empty() && is_header(cells, words)) {
      has_header = cells.size() > 1;
      continue;
    }
    ambiguities.see(cells, words, table.values.empty());
    for (const std::string_view cell : cells) {
      const auto number = number_in_cell(cell);
      if (!number || !std::isfinite(*number)) {
        fail(ErrorCode::format, "{} has \"{:.40}\" in line {}, which is not a finite number", label, cell,
             line);
      }
      separators.see(label, cell);
      table.values.push_back(*number);
    }
    if (table.shape[0]++ == 0) table.shape[1] = cells.size();
    if (cells.size() != table.shape[1]) {
      fail(ErrorCode::format, "{} has {} numbers in line {}, but {} in the lines before", label, cells.size(),
           line, table.shape[1]);
    }
  }
  if (table.values.empty()) fail(ErrorCode::format, "{} holds no numbers", label);
  // A header that names several columns settles both.
  if (!has_header) ambiguities.check(label);
  return table;
}

std::vector<double> parse_number_list(std::string_view property, std::string_view list) {
  std::vector<double> numbers;
  for (std::string_view rest = list; !rest.empty();) {
    const auto number = number_in_cell(take_until(rest, ","));
    if (!number || !std::isfinite(*number))
      fail(ErrorCode::settings, "{}={:.80} is not a list of numbers such as 1,2.5", property, list);
    numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace dsp
