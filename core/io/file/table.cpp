#include "core/io/file/table.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "core/base/error.h"
#include "core/base/number_text.h"
#include "core/base/text.h"

namespace dsp {
namespace {

using Content = TableHints::Content;

constexpr std::string_view digit_marks = "0123456789";

bool holds_any(std::string_view text, std::string_view marks) {
  return text.find_first_of(marks) != std::string_view::npos;
}

bool is_number_cell(std::string_view cell) { return number_in_cell(cell).has_value(); }

bool is_missing_cell(std::string_view cell) {
  const std::string word = lower_case(trimmed(cell, "\" "));
  return word.empty() || word == "n/a" || word == "na" || word == "nan" || word == "#n/a" || word == "#nv";
}

/// A number that is misspelt, or a spreadsheet's error, is no word.
bool is_word_cell(std::string_view cell) {
  const std::string_view start = cell.substr(0, cell.find_first_of(digit_marks));
  const auto is_letter = [](char mark) { return (mark | 0x20) >= 'a' && (mark | 0x20) <= 'z'; };
  return !is_number_cell(cell) && !is_missing_cell(cell) && !cell.starts_with('#') &&
         (start == cell || std::ranges::any_of(start, is_letter));
}

bool is_like_unit(std::string_view word) {
  const std::string start = lower_case(word.substr(0, 3));
  return (word.size() <= 3 && word != "x") || start == "sec" || start == "mse" || start == "mil" ||
         start == "mic" || start == "min" || start == "sam" || start == "fra";
}

bool counts_from(std::size_t first, Row row) {
  return !row.empty() && std::ranges::all_of(row, [&](std::string_view cell) {
    return trimmed(cell, "\"") == std::to_string(first++);
  });
}

/// The text from a row's first cell to its last.
std::string_view whole_line(Row row) { return {row.front().begin(), row.back().end()}; }

/// Whether a row above the first number is a title or a header. `last` is the table's last row.
bool is_above_values(Row row, Row last, char separator) {
  const auto words = std::ranges::count_if(row, is_word_cell);
  // "t=0.125" above a column of numbers is one of them, though no valid one.
  if (const std::string_view line = whole_line(row);
      last.size() == 1 && row.size() <= 2 && line.find('.') < line.size() - 1 &&
      holds_any(line.substr(line.find('.') + 1, 1), digit_marks))
    return false;
  if (words + std::ranges::count(row, "") + std::ranges::count(row, "\"\"") == std::ssize(row)) return true;
  if (unquoted(row[0]).empty() && !last[0].empty())
    return counts_from(0, row.subspan(1)) || counts_from(1, row.subspan(1));
  // "3 taps" is a title, but "3 ms" is a value.
  if (separator == ' ' && row.size() > 1 && trimmed(row[0], digit_marks).empty())
    return 2 * words >= std::ssize(row) && is_word_cell(row[1]) && !is_like_unit(row[1]);
  if (!is_word_cell(row[0])) return false;
  if (is_word_cell(last[0])) return row.size() > 2 && counts_from(0, row.subspan(1));
  return row.size() != last.size() || counts_from(0, row.subspan(1)) ||
         (separator == ' ' && 2 * words >= std::ssize(row));
}

/// The row with the most headings that the caller knows. The notes above it may hold anything.
std::optional<std::size_t> known_header(const Cells& cells, const TableHints& hints) {
  constexpr std::size_t max_rows_above = 50;
  std::optional<std::size_t> best;
  std::size_t best_score = 1;
  for (std::size_t row = 0; row < std::min(cells.size(), max_rows_above); ++row) {
    if (std::ranges::all_of(cells[row], is_number_cell)) break;
    if (std::ranges::any_of(cells[row], is_number_cell)) continue;
    const std::size_t known =
        std::ranges::count_if(cells[row], [&](std::string_view cell) { return hints.knows(unquoted(cell)); });
    const bool fits = row + 1 < cells.size() && cells[row].size() == cells[row + 1].size();
    // Between blanks, a title may have a known word in it.
    if (!fits && cells.separator() == ' ' && row + 1 < cells.size()) continue;
    if (const std::size_t score = 2 * known + (fits ? 1 : 0); score > best_score) {
      best = row;
      best_score = score;
    }
  }
  return best;
}

std::vector<std::string> headings_in_comment(std::string_view comment, std::size_t width) {
  if (width == 1) return {std::string(comment)};
  std::vector<std::string> headings;
  for (const char* marks = holds_any(comment, ",;\t") ? ",;\t" : " "; !comment.empty();) {
    if (const std::string_view word = take_until(comment, marks); !word.empty()) headings.emplace_back(word);
  }
  return headings;
}

/// Whether a number is written like 1.250 or 12,500.
bool may_have_thousands(std::string_view cell) {
  const std::string_view digits = trimmed(cell, "+-\" ");
  const std::size_t place = digits.find_first_of(".,");
  return place >= 1 && place <= 3 && digits[0] != '0' && digits.size() == place + 4 &&
         !holds_any(digits, "eE");
}

/// Beside 0,5 the cell 1.500 may be one and a half or fifteen hundred, and so may 1,500 beside 0.5. In
/// quotes, a spreadsheet writes "1,500" for either.
class DecimalMarks {
 public:
  void see(std::string_view cell) {
    const std::string_view digits = trimmed(cell, "+-\" ");
    const std::size_t place = digits.find_first_of(".,");
    if (place == std::string_view::npos) return;
    (digits[place] == '.' ? has_point_ : has_comma_) = true;
    const bool is_unclear = may_have_thousands(cell);
    if (is_unclear) unclear_ = cell;
    has_decimal_comma_ = has_decimal_comma_ || (digits[place] == ',' && !is_unclear);
  }

  void check(std::string_view label) const {
    if (has_comma_ && !unclear_.empty() &&
        (has_point_ || (unclear_.starts_with('"') && !has_decimal_comma_))) {
      fail(ErrorCode::format,
           "{} may have separators of thousands, so {} is unclear; save it with decimal points and without "
           "such separators",
           label, unclear_);
    }
  }

 private:
  bool has_point_ = false, has_comma_ = false, has_decimal_comma_ = false;
  std::string_view unclear_;
};

enum class Verdict { header, values, unclear };

/// Judges a first row of 0, 1, 2 by the rows below it. pandas writes a column of floats with a point in each.
Verdict judge_numbered_row(const Cells& cells, std::size_t first) {
  const std::size_t width = cells[first].size(), rows = cells.size() - first - 1;
  const auto is_float = [](std::string_view cell) { return holds_any(cell, ".eE"); };
  bool has_floats = false, has_integers = false, is_from_python = false;
  std::vector<std::string_view> list;
  for (std::size_t row = first + 1; row < cells.size(); ++row) {
    if (cells[row].size() != width) return Verdict::values;
    for (std::size_t column = 0; const std::string_view cell : cells[row]) {
      if (is_float(cell) != is_float(cells[first + 1][column++])) return Verdict::values;
      (is_float(cell) ? has_floats : has_integers) = true;
      // Spreadsheets and MATLAB write 15 digits at most.
      const std::string_view digits = trimmed(cell.substr(0, cell.find_first_of("eE")), "+-0.");
      is_from_python = is_from_python || cell == "0.0" || digits.size() > (holds_any(digits, ".") ? 16 : 15);
    }
    if (width == 1) list.push_back(cells[row][0]);
  }
  // Most filters are symmetric.
  const bool is_symmetric = list.size() >= 3 && std::ranges::equal(list, std::views::reverse(list));
  if (has_floats)
    return is_from_python || is_symmetric || (width >= 3 && !has_integers) ? Verdict::header
                                                                           : Verdict::unclear;
  const std::set<std::string_view> distinct(list.begin(), list.end());
  const bool is_permutation = rows >= 3 && distinct.size() == rows && distinct.contains("0") &&
                              distinct.contains(std::to_string(rows - 1));
  return width >= 3 || is_permutation || (is_symmetric && list[0] != "0") ? Verdict::unclear
                                                                          : Verdict::values;
}

}  // namespace

std::string plain_heading(std::string_view heading) {
  std::string name = lower_case(utf8(code_points(heading)));
  if (const std::size_t in = name.rfind(" in "); in != std::string::npos) name.erase(in, 3);
  std::erase_if(name, [](char mark) { return holds_any({&mark, 1}, " _-()[]/,:."); });
  return name;
}

Table::Table(std::string label, std::string text, const TableHints& hints)
    : label_(std::move(label)),
      cells_(label_, std::move(text), hints.content != Content::names, hints.has_prose) {
  if (cells_.size() == 0) return;
  if (!hints.trusts_quotes) cells_.check_quotes(label_);
  find_header(hints);
  settle_commas(hints);
  if (headings_.empty()) find_numbered_header(hints);
  if (!hints.has_prose) find_index(hints);
  headings_.erase(headings_.begin(), headings_.begin() + std::min(first_column_, headings_.size()));
  const std::vector<std::string_view> views(headings_.begin(), headings_.end());
  if (counts_from(0, views)) headings_.clear();
}

void Table::find_header(const TableHints& hints) {
  const std::optional<std::size_t> known = known_header(cells_, hints);
  if (known) {
    first_row_ = *known + 1;
  } else if (hints.content == Content::names) {
    first_row_ = unquoted(cells_[0][0]).empty() && cells_.size() > 1 && cells_[0].size() == 2 ? 1 : 0;
  } else {
    while (rows() > 0 && is_above_values(cells_[first_row_], cells_[cells_.size() - 1], cells_.separator()))
      ++first_row_;
  }
  for (std::size_t row = first_row_; row < cells_.size(); ++row)
    width_ = std::max(width_, cells_[row].size());

  if (first_row_ == 0) {
    headings_ = headings_in_comment(cells_.comment_above(), width_);
    if (headings_.size() != width_ || std::ranges::none_of(headings_, hints.knows)) headings_.clear();
    return;
  }
  const Row header = cells_[first_row_ - 1];
  if (width_ == 1 && !known) {
    headings_ = {unquoted(whole_line(header))};
    return;
  }
  // R's write.table has no heading for its index.
  if (header.size() + 1 == width_ && header[0].starts_with('"') && cells_[first_row_][0].starts_with('"') &&
      !holds_any(cells_[first_row_][0], ".,"))
    headings_.emplace_back();
  for (const std::string_view cell : header) headings_.push_back(unquoted(cell));
  if (known || rows() == 0) {
    width_ = headings_.size();
  } else if (headings_.size() != width_ && headings_.size() > 1) {
    headings_.clear();
  }
}

void Table::settle_commas(const TableHints& hints) {
  bool is_like_decimals = cells_.separator() == ',' && hints.content != Content::names, has_pair = false,
       has_long_fraction = false;
  for (std::size_t row = first_row_; row < cells_.size() && is_like_decimals; ++row) {
    const std::string_view line = whole_line(cells_[row]);
    is_like_decimals = cells_[row].size() <= 2 && !holds_any(line, ". \t\"") && is_number_cell(line) &&
                       !line.starts_with(',');
    has_pair = has_pair || cells_[row].size() == 2;
    has_long_fraction = has_long_fraction || (cells_[row].size() == 2 && cells_[row][1].size() > 1);
  }
  if (is_like_decimals && has_pair && headings_.size() < 2 && hints.content != Content::records) {
    is_one_column_ = headings_.size() == 1 && hints.content != Content::matrix;
    if (is_one_column_) {
      width_ = 1;
      return;
    }
    if (has_long_fraction) {
      fail(ErrorCode::format,
           "{} may be one column with decimal commas, or two columns; end each line with a semicolon, or put "
           "a space after each comma",
           label_);
    }
  }
  // A single word above several columns is a title.
  if (headings_.size() != width_) headings_.clear();
  for (std::size_t row = first_row_; row < cells_.size(); ++row) {
    if (cells_[row].size() > width_) {
      fail(ErrorCode::format,
           "{} has {} values in line {}, but {} columns; a decimal comma needs semicolons between them",
           label_, cells_[row].size(), cells_.line(row), width_);
    }
  }
}

void Table::find_numbered_header(const TableHints& hints) {
  if (rows() < 2 || cells_[first_row_].size() != width_ || !counts_from(0, cells_[first_row_]) ||
      (width_ > 1 && cells_.separator() == ' '))
    return;
  const std::size_t per_row = hints.content == Content::records ? 1 : width_;
  if (hints.size == rows() * per_row) return;
  Verdict verdict =
      hints.size == (rows() - 1) * per_row ? Verdict::header : judge_numbered_row(cells_, first_row_);
  if (verdict == Verdict::unclear && hints.content == Content::times) {
    has_doubtful_header_ = true;
    verdict = Verdict::header;
  }
  if (verdict == Verdict::unclear) {
    fail(
        ErrorCode::format,
        "{} starts with {}, which may be pandas' header; save it with header=False, or write that line as {}",
        label_, width_ == 1 ? "0" : "0,1,...", width_ == 1 ? "0.0" : "0.0,1.0,...");
  }
  if (verdict == Verdict::header) ++first_row_;
}

void Table::find_index(const TableHints& hints) {
  const auto all_rows = [&](const auto& holds) {
    for (std::size_t row = 0; row < rows(); ++row) {
      if (!holds(row, cell(row, 0))) return false;
    }
    return true;
  };
  for (; columns() > 1; ++first_column_) {
    const std::string heading = headings_.empty() ? "" : plain_heading(headings_[first_column_]);
    if (!headings_.empty() && hints.knows(headings_[first_column_])) return;
    const bool is_unnamed =
        !headings_.empty() && (heading.empty() || heading == "index" || heading.starts_with("unnamed"));
    const bool has_words = all_rows([](std::size_t, std::string_view cell) { return is_word_cell(cell); });
    if (heading == "channel" || (has_words && (hints.content != Content::names || is_unnamed))) {
      // Other columns of words, such as the channels' kinds, name no rows.
      if (!row_names_.empty() && !heading.ends_with("name") && heading != "label") continue;
      row_names_.clear();
      for (std::size_t row = 0; row < rows(); ++row) row_names_.push_back(text(row, 0));
      continue;
    }
    // With header=False, pandas still writes its index.
    const bool is_list = hints.content != Content::matrix && hints.content != Content::records;
    const bool counts = headings_.empty() && (is_list ? rows() > 1 && columns() == 2 : rows() > 2) &&
                        (hints.content != Content::records || columns() == 3) &&
                        all_rows([&](std::size_t row, std::string_view first) {
                          return first == std::to_string(row) &&
                                 (hints.content == Content::names || holds_any(cell(row, 1), ".eE"));
                        });
    if (!is_unnamed && !counts && !all_rows([](std::size_t, std::string_view cell) { return cell.empty(); }))
      return;
  }
}

std::string_view Table::cell(std::size_t row, std::size_t column) const {
  const Row cells = cells_[first_row_ + row];
  if (is_one_column_) return whole_line(cells);
  return first_column_ + column < cells.size() ? cells[first_column_ + column] : "";
}

std::string Table::text(std::size_t row, std::size_t column) const { return unquoted(cell(row, column)); }

bool Table::is_missing(std::size_t row, std::size_t column) const {
  return first_column_ + column < cells_.full_width(first_row_ + row) && is_missing_cell(cell(row, column));
}

void Table::refuse(std::size_t row, std::size_t column, std::string_view wanted) const {
  const std::u32string shown = code_points(text(row, column).substr(0, 160)).substr(0, 40);
  fail(ErrorCode::format, "{} has \"{}\" in line {}{}, which is not {}", label_, utf8(shown),
       cells_.line(first_row_ + row),
       headings_.empty() ? "" : " under " + utf8(code_points(headings_[column].substr(0, 40))), wanted);
}

std::vector<double> Table::read(std::size_t first_column, std::size_t count, bool allows_missing) const {
  std::vector<double> values;
  DecimalMarks marks;
  for (std::size_t row = 0; row < rows(); ++row) {
    for (std::size_t column = first_column; column < first_column + count; ++column) {
      const std::optional<double> number = number_in_cell(cell(row, column));
      if (number && std::isfinite(*number)) {
        marks.see(cell(row, column));
        values.push_back(*number);
      } else if (allows_missing && is_missing(row, column)) {
        values.push_back(NAN);
      } else if (first_column_ + column >= cells_.full_width(first_row_ + row)) {
        fail(ErrorCode::format, "{} has {} numbers in line {}, but {} in other lines", label_,
             cells_[first_row_ + row].size(), cells_.line(first_row_ + row), width_);
      } else {
        refuse(row, column, "a finite number");
      }
    }
  }
  marks.check(label_);
  return values;
}

std::vector<double> Table::numbers(std::size_t column, bool allows_missing) const {
  return read(column, 1, allows_missing);
}

bool Table::shows_decimal_mark(char mark) const {
  // Where points separate thousands, commas do not separate cells.
  if (mark == '.' && cells_.separator() == ',') return true;
  for (std::size_t row = 0; row < rows(); ++row) {
    for (std::size_t column = 0; column < columns(); ++column) {
      const std::string_view number = cell(row, column);
      if (holds_any(number, {&mark, 1}) && is_number_cell(number) && !may_have_thousands(number)) return true;
    }
  }
  return false;
}

std::vector<double> Table::times(std::size_t column, double unit_s, bool allows_missing) const {
  std::vector<double> values = numbers(column, allows_missing);
  std::optional<std::size_t> unclear;
  bool has_hundreds = false, has_last_zero = false;
  for (std::size_t row = 0; row < rows(); ++row) {
    if (std::isnan(values[row])) continue;
    if (may_have_thousands(cell(row, column))) {
      unclear = unclear.value_or(row);
      has_last_zero = has_last_zero || text(row, column).ends_with('0');
    } else if (std::abs(values[row]) >= 1000) {
      return values;
    } else {
      has_hundreds = has_hundreds || std::abs(values[row]) >= 100;
    }
  }
  // Seconds often have three decimals. But a program that writes 1.250 for them does not write 500.
  if (!unclear || (unit_s >= 1 && !(has_hundreds && has_last_zero))) return values;
  const std::string number = text(*unclear, column);
  if (shows_decimal_mark(holds_any(number, ".") ? '.' : ',')) return values;
  fail(
      ErrorCode::format,
      "{} may have separators of thousands, so {} in line {} is unclear; save it without such separators, or "
      "write {}0 if those are decimals",
      label_, number, line(*unclear), number);
}

Array Table::matrix() const {
  if (rows() == 0) fail(ErrorCode::format, "{} holds no numbers", label_);
  return {{rows(), columns()}, read(0, columns(), false)};
}

}  // namespace dsp
