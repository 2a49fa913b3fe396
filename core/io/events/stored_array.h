// A .npy array that is read whole, with its values in their own type.
#pragma once

#include "core/io/file/npy_header.h"

namespace dsp {

class StoredArray {
 public:
  /// The rows are those that the file holds, since a recorder that crashed leaves a stale header.
  explicit StoredArray(const std::filesystem::path& path);

  [[nodiscard]] const std::string& label() const { return label_; }
  [[nodiscard]] const NpyHeader& header() const { return header_; }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  /// The number of values in a row.
  [[nodiscard]] std::size_t width() const { return width_; }

  /// `column` counts the values of a row in C order.
  [[nodiscard]] double number(std::size_t row, std::size_t column = 0) const;
  /// Throws unless the value is a whole number from `low` to `high`.
  [[nodiscard]] std::int64_t whole(std::size_t row, std::int64_t low, std::int64_t high) const;
  /// Of an array of text.
  [[nodiscard]] std::string text(std::size_t row) const;

 private:
  std::string label_;
  NpyHeader header_;
  std::size_t rows_ = 0, width_ = 1;
  std::vector<std::byte> bytes_;
};

}  // namespace dsp
