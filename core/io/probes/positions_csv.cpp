// Reads contact positions from a CSV file, written by hand or by a spreadsheet. Each row is a contact. Either
// a header names the columns, or there are just two, x and y.

#include <algorithm>
#include <map>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/io/probes/contacts.h"

namespace dsp {
namespace {

using Cells = std::vector<std::string>;

/// Removes one row. A space as the separator stands for any run of blanks.
Cells take_row(std::string_view& text, char separator) {
  constexpr std::size_t max_cells = 1000;
  Cells cells(1);
  bool is_quoted = false;
  while (!text.empty()) {
    const char letter = text[0];
    text.remove_prefix(1);
    if (letter == '"' && is_quoted && text.starts_with('"')) {
      cells.back() += letter;
      text.remove_prefix(1);
    } else if (letter == '"') {
      is_quoted = !is_quoted;
    } else if (!is_quoted && (letter == '\n' || letter == '\r')) {
      if (letter == '\r' && text.starts_with('\n')) text.remove_prefix(1);
      break;
    } else if (!is_quoted && letter == separator) {
      if (cells.size() < max_cells && (separator != ' ' || !cells.back().empty())) cells.emplace_back();
    } else if (cells.back().size() < max_cells) {
      cells.back() += letter;
    }
  }
  for (std::string& cell : cells) cell = trimmed(cell);
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  // A spreadsheet's "#N/A" or "#REF!" starts no comment.
  const auto is_comment = [](const std::string& cell) {
    return cell.starts_with('#') && cell != "#N/A" &&
           (cell.find(' ') != std::string::npos || !(cell.ends_with('!') || cell.ends_with('?')));
  };
  if (!cells.empty() && is_comment(cells[0])) cells.clear();
  return cells;
}

struct CsvColumn {
  std::size_t index;
  /// The factor that converts the column to µm.
  double scale = 1;
};

using CsvColumns = std::map<std::string, CsvColumn, std::less<>>;

/// Interprets a header row: "X (mm)" is x, with a scale of 1000. Empty unless both x and y are found.
CsvColumns named_columns(const Cells& cells, const std::string& label) {
  static const std::map<std::string, std::string, std::less<>> meanings{{"x", "x"},
                                                                        {"xc", "x"},
                                                                        {"xcoords", "x"},
                                                                        {"xpos", "x"},
                                                                        {"y", "y"},
                                                                        {"yc", "y"},
                                                                        {"ycoords", "y"},
                                                                        {"ypos", "y"},
                                                                        {"z", "z"},
                                                                        {"name", "name"},
                                                                        {"channelname", "name"},
                                                                        {"label", "name"},
                                                                        {"group", "group"},
                                                                        {"shank", "group"},
                                                                        {"shankids", "group"},
                                                                        {"kcoords", "group"},
                                                                        {"channel", "channel"},
                                                                        {"devicechannelindices", "channel"},
                                                                        {"usable", "usable"},
                                                                        {"connected", "usable"}};
  static const std::map<std::string, double> units{{"", 1},     {"um", 1},   {"\u00B5m", 1}, {"\u03BCm", 1},
                                                   {"mm", 1e3}, {"cm", 1e4}, {"m", 1e6}};
  CsvColumns columns;
  for (std::size_t index = 0; index < cells.size(); ++index) {
    std::string name = lower_case(utf8(code_points(cells[index])));
    std::erase_if(name, [](char letter) {
      return std::string_view(" _-()[]/").find(letter) != std::string_view::npos;
    });
    for (const auto& [unit, scale] : units) {
      const auto meaning =
          name.ends_with(unit) ? meanings.find(name.substr(0, name.size() - unit.size())) : meanings.end();
      if (meaning != meanings.end() && !columns.emplace(meaning->second, CsvColumn{index, scale}).second) {
        fail(ErrorCode::format, "{} has two columns for {}; keep one", label, meaning->second);
      }
    }
  }
  return columns.contains("x") && columns.contains("y") ? columns : CsvColumns();
}

class PositionsCsv {
 public:
  PositionsCsv(const InputFile& file, std::span<const Channel> channels)
      : label_(file.label()), text_(file.text()) {
    for (std::size_t index = 0; index < channels.size(); ++index)
      by_name_.emplace(channels[index].name, index);
    constexpr std::size_t longest_line = std::size_t{1} << 20;
    const bool has_lines = text_.size() < longest_line ||
                           text_.substr(0, longest_line).find_first_of("\r\n") != std::string::npos;
    if (!has_lines || (!find_header() && !is_bare())) {
      fail(ErrorCode::format,
           "{} has no header that names the columns x and y, and is not two columns of numbers; add one such "
           "as channel,x,y,group",
           label_);
    }
  }

  Contacts read() {
    Contacts contacts;
    std::vector<std::string> groups;
    while (!rest_.empty() && contacts.all.size() <= limits::channels) {
      ++line_;
      row_ = take_row(rest_, separator_);
      if (row_.empty()) continue;
      if (row_.size() > width_) {
        fail(ErrorCode::format,
             "{} has {} values in line {}, but {} columns; a decimal comma needs semicolons between them",
             label_, row_.size(), line_, width_);
      }
      contacts.all.push_back(
          {{number("x"), number("y"), columns_.contains("z") ? number("z") : 0}, {}, channel(), is_usable()});
      if (columns_.contains("group")) groups.push_back(cell("group"));
    }
    for (std::size_t index = 0; const std::int32_t group : number_groups(groups))
      contacts.all[index++].group = group;
    return contacts;
  }

 private:
  static constexpr std::string_view csv_separators = "\t;,| ";

  /// Looks for the header row, which may follow titles and notes.
  bool find_header() {
    constexpr std::size_t max_lines_above = 50;
    for (const char separator : csv_separators) {
      rest_ = text_;
      for (line_ = 1; line_ <= max_lines_above && !rest_.empty(); ++line_) {
        // NumPy's savetxt writes the header as a comment.
        if (rest_.starts_with('#')) rest_.remove_prefix(1);
        const Cells cells = take_row(rest_, separator);
        columns_ = named_columns(cells, label_);
        separator_ = separator;
        width_ = cells.size();
        if (!columns_.empty()) return true;
      }
    }
    return false;
  }

  /// Whether the file is two columns without a header. Three would be ambiguous: x, y, z; x, y, shank; or
  /// channel, x, y.
  bool is_bare() {
    columns_ = {{"x", {0}}, {"y", {1}}};
    width_ = 2;
    line_ = 0;
    return std::ranges::any_of(csv_separators, [&](char separator) {
      separator_ = separator;
      std::string_view start = rest_ = text_;
      for (row_.clear(); row_.empty() && !start.empty();) row_ = take_row(start, separator);
      return row_.size() == 2 && parse(row_[0]) && parse(row_[1]);
    });
  }

  static std::optional<double> parse(std::string text) {
    std::ranges::replace(text, ',', '.');
    return parse_number<double>(text);
  }

  [[nodiscard]] std::string cell(std::string_view meaning) const {
    const std::size_t index = columns_.find(meaning)->second.index;
    return index < row_.size() ? row_[index] : "";
  }

  [[noreturn]] void refuse(std::string_view meaning, std::string_view wanted) const {
    fail(ErrorCode::format, "{} has {} for {} in line {}, which must be {}", label_,
         json_string(cell(meaning).substr(0, 40)), meaning, line_, wanted);
  }

  [[nodiscard]] double number(std::string_view meaning) const {
    const std::string text = cell(meaning);
    const auto value = parse(text);
    if (!value) refuse(meaning, "a number");
    const std::size_t comma = text.find(',');
    if (comma != std::string::npos && text.size() == comma + 4 && std::abs(*value) >= 1) {
      refuse(meaning, "written with a point, or without the comma: it may be decimals or thousands");
    }
    return *value * columns_.find(meaning)->second.scale;
  }

  [[nodiscard]] std::optional<std::int64_t> channel() const {
    const char* meaning = columns_.contains("channel") ? "channel" : "name";
    if (!columns_.contains(meaning)) return std::nullopt;
    if (const auto index = parse(cell(meaning)); index && columns_.contains("channel")) {
      if (*index != std::floor(*index) || *index < -1 || *index > 0x1p31) refuse(meaning, "an index from 0");
      return static_cast<std::int64_t>(*index);
    }
    if (by_name_.count(cell(meaning)) != 1) {
      refuse(meaning,
             fmt::format("the name of one of the recording's channels, such as {}", by_name_.begin()->first));
    }
    return by_name_.find(cell(meaning))->second;
  }

  [[nodiscard]] bool is_usable() const {
    const std::string word = columns_.contains("usable") ? lower_case(cell("usable")) : "1";
    if (word == "true" || word == "yes" || parse(word) == 1) return true;
    if (word != "false" && word != "no" && parse(word) != 0) refuse("usable", "1 or 0, or true or false");
    return false;
  }

  std::string label_, text_;
  std::multimap<std::string, std::size_t> by_name_;
  char separator_ = ',';
  CsvColumns columns_;
  std::size_t width_ = 0, line_ = 0;
  std::string_view rest_;
  Cells row_;
};

}  // namespace

Contacts read_positions_csv(const InputFile& file, std::span<const Channel> channels) {
  return PositionsCsv(file, channels).read();
}

}  // namespace dsp
