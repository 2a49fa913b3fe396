#include "core/io/file/cells.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/number_text.h"
#include "core/base/text.h"

namespace dsp {
namespace {

constexpr std::string_view line_ends = "\r\n";
constexpr std::size_t npos = std::string_view::npos;

/// A spreadsheet's error, such as #N/A or #DIV/0!, stands for a value and starts no comment.
bool starts_comment(std::string_view text) {
  if (!text.starts_with('#')) return text.starts_with('%') || text.starts_with("//");
  const std::string_view rest = text.substr(1);
  const std::string_view name = rest.substr(0, rest.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ/0"));
  const std::string_view next = rest.substr(name.size(), 1);
  return name != "N/A" && name != "NV" && (name.empty() || (next != "!" && next != "?"));
}

/// The position after the quote that closes the one at the start of `text`, or 0 if there is none.
std::size_t quoted_length(std::string_view text) {
  if (!text.starts_with('"')) return 0;
  std::size_t end = text.find('"', 1);
  while (end != npos && text.substr(end).starts_with("\"\"")) end = text.find('"', end + 2);
  return end + 1;
}

/// The same at the start of a cell, which one of `stops` ends. A quote is a stray one, and plain text, if the
/// next lies beyond a line's end or a tab, and ends no cell.
std::size_t quoted_cell_length(std::string_view text, std::string_view stops) {
  const std::size_t length = quoted_length(text);
  if (text.substr(0, length).find_first_of("\r\n\t") == npos) return length;
  const std::size_t next = stops.find(' ') == npos ? text.find_first_not_of(' ', length) : length;
  return next >= text.size() || stops.find(text[next]) != npos ? length : 0;
}

/// For each cell of a line, whether it is a number. Quotes count for nothing.
std::vector<bool> numbers_in_line(std::string_view line, char separator) {
  const char stops[] = {separator, separator == ' ' ? '\t' : separator, '\0'};
  std::vector<bool> are_numbers;
  while (!line.empty()) {
    const std::string_view cell = take_until(line, stops);
    if (separator != ' ' || !cell.empty()) are_numbers.push_back(number_in_cell(cell).has_value());
  }
  return are_numbers;
}

std::string_view take_rest_of_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of(line_ends));
  text.remove_prefix(line.size());
  return line;
}

/// Removes a line, and returns it with an underscore for each quoted cell and without its comment. In prose,
/// no comment follows a word.
std::string take_outline(std::string_view& text, bool has_prose) {
  std::string outline;
  while (!text.empty() && line_ends.find(text[0]) == npos) {
    const char before = outline.empty() ? ' ' : outline.back();
    if (before == ' ' && starts_comment(text) &&
        (!has_prose || outline.find_first_not_of(" 0123456789.,+-eE") == npos)) {
      take_rest_of_line(text);
      break;
    }
    const std::size_t quoted =
        std::string_view(" \t;|,").find(before) == npos ? 0 : quoted_cell_length(text, "\r\n\t;|, ");
    outline += quoted > 0 ? '_' : text[0] == '\t' && (before == ',' || before == ';') ? ' ' : text[0];
    text.remove_prefix(std::max<std::size_t>(quoted, 1));
  }
  text.remove_prefix(std::min<std::size_t>(text.size(), 1));
  return outline;
}

/// Whether a line such as "0,5 1,5" is several numbers with blanks between them.
bool is_numbers_and_blanks(std::string_view line) {
  std::size_t count = 0;
  while (!line.empty()) {
    const std::string_view cell = take_until(line, " ");
    if (cell.empty()) continue;
    if (cell.starts_with(',') || cell.ends_with(',') || !number_in_cell(cell)) return false;
    ++count;
  }
  return count > 1;
}

/// Titles and text cells may hold any mark. So the separator must be in the last line, which is no title, and
/// in at least half as many lines as any other mark.
char find_separator(std::string_view text, bool splits_at_blanks, bool has_prose) {
  constexpr std::size_t sample_lines = 200;
  std::vector<std::string> lines;
  while (!text.empty() && lines.size() < sample_lines) {
    if (std::string line = take_outline(text, has_prose); !trimmed(line).empty())
      lines.push_back(std::move(line));
  }
  const auto has = [&](const std::string& line, char mark) {
    return line.find(mark) != npos && !(mark == ',' && is_numbers_and_blanks(line));
  };
  const auto count = [&](char mark) {
    return std::ranges::count_if(lines, [&](const std::string& line) { return has(line, mark); });
  };
  constexpr std::string_view marks = "\t;|,";
  const auto most = count(std::ranges::max(marks, {}, count));
  for (const char mark : marks) {
    if (most > 0 && has(lines.back(), mark) && 2 * count(mark) >= most) return mark;
  }
  // The last line may be shorter than the others.
  for (const char mark : marks) {
    for (const std::string& line : lines) {
      if (has(line, mark) && (!splits_at_blanks || number_in_cell(trimmed(line.substr(0, line.find(mark))))))
        return mark;
    }
  }
  return splits_at_blanks ? ' ' : ',';
}

/// Where a comment begins within a cell, or npos. It must follow a number or have a blank after its mark, so
/// that text such as "#ff0000", "50 %" or "http://host" stays whole.
std::size_t comment_in(std::string_view cell, char separator) {
  const std::size_t mark = cell.find_first_of("#%/");
  if (mark == npos || !starts_comment(cell.substr(mark))) return npos;
  if (mark == 0) return separator == ' ' || cell.find(' ') <= 2 ? 0 : npos;
  return mark + 1 < cell.size() && number_in_cell(trimmed(cell.substr(0, mark))) ? mark : npos;
}

/// Removes a cell and the separator after it, but no line end.
std::string_view take_cell(std::string_view& text, char separator, bool allows_comment, bool& is_last) {
  const std::string_view blanks = separator == '\t' ? " " : " \t";
  const char stops[] = {'\r', '\n', separator, separator == ' ' ? '\t' : separator, '\0'};
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  std::string_view cell = text.substr(0, text.find_first_of(stops, quoted_cell_length(text, stops)));
  text.remove_prefix(cell.size());
  if (const std::size_t comment = comment_in(cell, separator); allows_comment && comment != npos) {
    cell = cell.substr(0, comment);
    take_rest_of_line(text);
  }
  is_last = text.empty() || line_ends.find(text[0]) != npos;
  if (!is_last) text.remove_prefix(1);
  return trimmed(cell);
}

}  // namespace

Cells::Cells(std::string_view label, std::string text, bool splits_at_blanks, bool has_prose)
    : text_(std::make_shared<const std::string>(std::move(text))),
      separator_(find_separator(*text_, splits_at_blanks, has_prose)) {
  if (text_->find('\0') != npos)
    fail(ErrorCode::format, "{} is neither .npy nor UTF-8 text; save it as one of those", label);
  constexpr std::size_t max_cells = limits::parameter_file_bytes / sizeof(double);
  const bool has_text_cells = has_prose && separator_ != ' ';
  std::string_view rest = *text_;
  for (std::uint32_t number = 1; !rest.empty(); ++number) {
    const std::size_t first = cells_.size();
    const std::string_view start = rest.substr(std::min(rest.find_first_not_of(" \t"), rest.size()));
    // Without blanks the cells are text, in which "#1" may be a name.
    const auto may_be_cell = [&] {
      return !splits_at_blanks ||
             (has_text_cells && start.find(separator_) < start.find_first_of(line_ends) && !lines_.empty());
    };
    if (starts_comment(start) && (!may_be_cell() || start.substr(0, 3).find(' ') != npos)) {
      const std::string_view comment = trimmed(take_rest_of_line(rest), "#%/ \t");
      if (lines_.empty()) comment_above_ = comment;
    }
    for (bool is_last = false; !is_last;) {
      cells_.push_back(take_cell(rest, separator_, !has_text_cells, is_last));
      if (cells_.size() > max_cells)
        fail(ErrorCode::format, "{} has more values than the limit of {}", label, max_cells);
    }
    const Line line{static_cast<std::uint32_t>(first), number,
                    static_cast<std::uint32_t>(cells_.size() - first)};
    number += std::ranges::count(start.substr(0, start.size() - std::min(start.size(), rest.size())), '\n');
    while (cells_.size() > first && (cells_.back().empty() || cells_.back() == "\"\"")) cells_.pop_back();
    if (cells_.size() > first) lines_.push_back(line);
    rest.remove_prefix(std::min<std::size_t>(rest.starts_with("\r\n") ? 2 : 1, rest.size()));
  }
}

Row Cells::operator[](std::size_t row) const {
  const std::size_t first = lines_[row].first_cell;
  return Row(cells_).subspan(first, (row + 1 < size() ? lines_[row + 1].first_cell : cells_.size()) - first);
}

void Cells::check_quotes(std::string_view label) const {
  for (std::size_t row = 0; row < size(); ++row) {
    const Row cells = (*this)[row];
    const auto broken = std::ranges::find_if(
        cells, [](std::string_view cell) { return cell.find_first_of(line_ends) != npos; });
    if (broken == cells.end()) continue;
    // A row has a number where the first line has its first, and reaches the column of the quote.
    std::string_view rest(cells.front().begin(), cells.back().end());
    const std::vector<bool> first = numbers_in_line(take_until(rest, line_ends), separator_);
    const std::size_t number = std::ranges::find(first, true) - first.begin(),
                      column = broken - cells.begin();
    while (!rest.empty()) {
      const std::vector<bool> next = numbers_in_line(take_until(rest, line_ends), separator_);
      const bool has_number = number < first.size()
                                  ? number < next.size() && next[number]
                                  : next.size() == first.size() && std::ranges::count(next, true) > 0;
      if (has_number && next.size() > column) {
        fail(ErrorCode::format,
             "{} has a quote in line {} that encloses what look like further rows; delete the quote, or if "
             "they "
             "are one text, its line breaks",
             label, line(row));
      }
    }
  }
}

std::string unquoted(std::string_view cell, bool trims) {
  if (cell.size() < 2 || quoted_length(cell) != cell.size()) return std::string(cell);
  std::string text;
  for (std::size_t index = 1; index + 1 < cell.size(); index += cell[index] == '"' ? 2 : 1)
    text += cell[index];
  return trims ? std::string(trimmed(text)) : text;
}

}  // namespace dsp
