#include "core/io/formats/npy_writer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

namespace dsp {
namespace {

std::string structured_type(const EventLayout& layout) {
  std::vector<std::string> fields;
  for (const EventLayout::Field& field : layout.fields) {
    const std::string dimensions =
        field.shape.empty() || field.is_text ? "" : fmt::format(", ({},)", fmt::join(field.shape, ", "));
    fields.push_back(fmt::format("('{}', '{}'{})", field.name, field.type_name(), dimensions));
  }
  return fmt::format("[{}]", fmt::join(fields, ", "));
}

}  // namespace

NpyWriter::NpyWriter(const Destination& destination, NpyType type, std::size_t columns)
    : NpyWriter(destination, type, std::vector{columns}) {}

NpyWriter::NpyWriter(const Destination& destination, NpyType type, const std::vector<std::size_t>& row_shape)
    : NpyWriter(destination, fmt::format("'{}'", type.name()), row_shape,
                std::accumulate(row_shape.begin(), row_shape.end(), type.bytes, std::multiplies{})) {}

NpyWriter::NpyWriter(const Destination& destination, const EventLayout& layout)
    : NpyWriter(destination, structured_type(layout), {}, layout.record_bytes) {}

NpyWriter::NpyWriter(const Destination& destination, std::string type, std::vector<std::size_t> row_shape,
                     std::size_t row_bytes)
    : Writer(row_bytes), type_(std::move(type)), row_shape_(std::move(row_shape)), file_(destination) {
  const std::string header = npy_header(type_, 0, row_shape_);
  file_.append(std::as_bytes(std::span(header)));
}

void NpyWriter::write_rows(std::span<const std::byte> rows) {
  file_.append(rows);
  rows_ += rows.size() / row_bytes();
  const std::string header = npy_header(type_, rows_, row_shape_);
  file_.rewrite_start(std::as_bytes(std::span(header)));
}

}  // namespace dsp
