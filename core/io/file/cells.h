// Splits the text of a table into rows of cells. `Table` gives them their meaning.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dsp {

/// The cells of a line. They are trimmed, but keep their quotes. Empty cells at the end are left out.
using Row = std::span<const std::string_view>;

/// The lines that hold something. Cells are separated by tabs, semicolons, bars, commas or blanks, and may be
/// quoted as in CSV. Comments begin with #, % or //.
class Cells {
 public:
  /// `label` names the text in errors. With `splits_at_blanks` false, a blank is part of a cell. With
  /// `has_prose`, no comment begins within a line that has separators, since "50% contrast" is a cell.
  Cells(std::string_view label, std::string text, bool splits_at_blanks, bool has_prose = false);

  [[nodiscard]] std::string_view source() const { return *text_; }
  /// A space stands for any run of blanks.
  [[nodiscard]] char separator() const { return separator_; }
  [[nodiscard]] std::size_t size() const { return lines_.size(); }
  [[nodiscard]] Row operator[](std::size_t row) const;
  /// Counted from 1.
  [[nodiscard]] std::size_t line(std::size_t row) const { return lines_[row].number; }
  /// The number of cells with the empty ones at the end.
  [[nodiscard]] std::size_t full_width(std::size_t row) const { return lines_[row].full_width; }
  /// The last comment above the first row, without its mark. NumPy writes its header there.
  [[nodiscard]] std::string_view comment_above() const { return comment_above_; }

  /// Throws if quotes enclose a line that looks like a row, since two stray ones would hide it.
  void check_quotes(std::string_view label) const;

 private:
  struct Line {
    std::uint32_t first_cell, number, full_width;
  };

  /// On the heap, so that the views stay valid in a copy.
  std::shared_ptr<const std::string> text_;
  char separator_;
  std::vector<std::string_view> cells_;
  std::vector<Line> lines_;
  std::string_view comment_above_;
};

/// A cell's text without its quotes. With `trims`, it also loses the blanks just within them.
std::string unquoted(std::string_view cell, bool trims = true);

}  // namespace dsp
