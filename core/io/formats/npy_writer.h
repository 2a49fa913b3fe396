// Writes a .npy array row by row. The header is updated after each write, so that even after a crash it never
// claims more rows than the file has.
#pragma once

#include <string>
#include <vector>

#include "core/io/writer.h"

namespace dsp {

class NpyWriter final : public Writer {
 public:
  /// Rows of `columns` numbers.
  NpyWriter(const Destination& destination, NpyType type, std::size_t columns);
  /// Rows of any shape. With an empty one, the array has one dimension.
  NpyWriter(const Destination& destination, NpyType type, const std::vector<std::size_t>& row_shape);
  /// A structured array of events.
  NpyWriter(const Destination& destination, const EventLayout& layout);

  void close() override { file_.close(); }

 private:
  NpyWriter(const Destination& destination, std::string type, std::vector<std::size_t> row_shape,
            std::size_t row_bytes);
  void write_rows(std::span<const std::byte> rows) override;

  std::string type_;
  std::vector<std::size_t> row_shape_;
  std::uint64_t rows_ = 0;
  OutputFile file_;
};

}  // namespace dsp
