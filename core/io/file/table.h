// A table in a text file, as people, spreadsheets, pandas, R, NumPy and BIDS write it.
//
// Titles and notes may stand above it. It may have a header, which names its columns, and an index, which
// names its rows. Text that could be read in two ways is refused, with the way to settle it.
#pragma once

#include <functional>
#include <optional>

#include "core/base/array.h"
#include "core/io/file/cells.h"

namespace dsp {

/// What the caller expects of a table. It settles much of what the text leaves open.
struct TableHints {
  enum class Content {
    matrix,   ///< Numbers in rows and columns.
    list,     ///< Numbers in one row or column.
    times,    ///< A list in which a first value of 0 is unlikely.
    records,  ///< A row for each thing, such as an electrode. Without a header there are two columns.
    names,    ///< Text in one row or column.
  };

  Content content = Content::matrix;
  /// Whether the caller looks for a column of this heading.
  std::function<bool(std::string_view)> knows = [](std::string_view) { return false; };
  /// The number of values in a list, or else of rows. 0 if it is not known.
  std::size_t size = 0;
  /// Whether cells may hold any text. Then no column is taken for an index.
  bool has_prose = false;
  /// Whether the writer is known to quote properly, so that lines within quotes are text whatever they hold.
  bool trusts_quotes = false;
};

class Table {
 public:
  /// `label` names the text in errors.
  Table(std::string label, std::string text, const TableHints& hints);

  [[nodiscard]] const std::string& label() const { return label_; }
  /// Without the header and the index.
  [[nodiscard]] std::size_t rows() const { return cells_.size() - first_row_; }
  [[nodiscard]] std::size_t columns() const { return width_ - first_column_; }
  /// One for each column, or none. pandas' default header 0, 1, 2 gives none.
  [[nodiscard]] const std::vector<std::string>& headings() const { return headings_; }
  /// One for each row, or none. pandas' default index gives none.
  [[nodiscard]] const std::vector<std::string>& row_names() const { return row_names_; }
  /// Whether a first line of 0 was taken for pandas' header, although it could be a time.
  [[nodiscard]] bool has_doubtful_header() const { return has_doubtful_header_; }

  [[nodiscard]] std::string text(std::size_t row, std::size_t column) const;
  /// With any blanks that its quotes enclose.
  [[nodiscard]] std::string exact_text(std::size_t row, std::size_t column) const {
    return unquoted(cell(row, column), false);
  }
  /// The whole text, and the part of it that is a cell, with any quotes.
  [[nodiscard]] std::string_view source() const { return cells_.source(); }
  [[nodiscard]] std::string_view cell(std::size_t row, std::size_t column) const;
  /// Whether the cell is empty, "n/a", "NA", "NaN", or Excel's "#N/A", which is "#NV" in German.
  [[nodiscard]] bool is_missing(std::size_t row, std::size_t column) const;
  /// In the text, counted from 1.
  [[nodiscard]] std::size_t line(std::size_t row) const { return cells_.line(first_row_ + row); }
  /// Throws "... has CELL in line N, which is not `wanted`".
  [[noreturn]] void refuse(std::size_t row, std::size_t column, std::string_view wanted) const;

  /// A column of finite numbers. With `allows_missing`, a missing one is NaN.
  [[nodiscard]] std::vector<double> numbers(std::size_t column, bool allows_missing = false) const;
  /// `numbers` for a column that counts `unit_s`, or frames if that is 0. It refuses a 1.250 that may be
  /// 1250.
  [[nodiscard]] std::vector<double> times(std::size_t column, double unit_s,
                                          bool allows_missing = true) const;
  /// All cells, which must be finite numbers.
  [[nodiscard]] Array matrix() const;

 private:
  void find_header(const TableHints& hints);
  void settle_commas(const TableHints& hints);
  void find_numbered_header(const TableHints& hints);
  void find_index(const TableHints& hints);
  [[nodiscard]] bool shows_decimal_mark(char mark) const;
  [[nodiscard]] std::vector<double> read(std::size_t first_column, std::size_t count,
                                         bool allows_missing) const;

  std::string label_;
  Cells cells_;
  std::size_t first_row_ = 0, first_column_ = 0, width_ = 0;
  std::vector<std::string> headings_, row_names_;
  /// Whether each line is one number with a decimal comma, which `cells_` has split.
  bool is_one_column_ = false;
  bool has_doubtful_header_ = false;
};

/// A heading in lower case, without blanks and punctuation: "xmm" for "X (mm)".
std::string plain_heading(std::string_view heading);

}  // namespace dsp
