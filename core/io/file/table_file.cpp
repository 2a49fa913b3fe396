#include "core/io/file/table_file.h"

#include <iterator>

#include "core/base/error.h"
#include "core/base/text.h"

namespace dsp {
namespace {

std::optional<NpyHeader> npy_header_of(const InputFile& file) {
  file.check_small();
  if (!is_npy(file)) return std::nullopt;
  return read_npy_header(file, false, true);
}

/// Where the element at `index` in row-major order stands in column-major order.
std::size_t column_major(std::size_t index, const std::vector<std::size_t>& shape) {
  std::size_t position = 0;
  for (auto size = shape.rbegin(); size != shape.rend(); index /= *size++)
    position = position * *size + index % *size;
  return position;
}

std::vector<std::byte> npy_data(const InputFile& file, const NpyHeader& header, double element_bytes) {
  std::vector<std::byte> data(file.size() - header.data_position);
  // In double, so that the product cannot wrap around to the right size.
  double bytes = element_bytes;
  for (const std::size_t size : header.shape) bytes *= static_cast<double>(size);
  if (bytes != static_cast<double>(data.size())) {
    fail(ErrorCode::format, "{} claims {} numbers of {} bytes, but has {} bytes for them; save it again",
         file.label(), describe_shape(header.shape), element_bytes, data.size());
  }
  file.read(header.data_position, data);
  return data;
}

/// A structured array as tab-separated text with a header.
std::string records_as_text(const InputFile& file, const NpyHeader& header) {
  std::vector<std::pair<std::size_t, NpyType>> columns;
  std::string text;
  double record_bytes = 0;
  // Each field is ('name', 'type') or ('name', 'type', (2, 3)).
  for (std::string_view rest = header.fields; take_until(rest, "'"), !rest.empty();) {
    const std::string_view name = take_until(rest, "'");
    take_until(rest, "'");
    const std::string_view type = take_until(rest, "'");
    const std::size_t size = trailing_number(type).value_or(0);
    if (size == 0 || record_bytes > static_cast<double>(file.size()) * 0x1p20)
      fail(ErrorCode::format, "{} has the field {}, which holds no plain numbers or text", file.label(),
           name);
    double bytes = static_cast<double>(size) * (npy_characters(type) > 0 ? 4 : 1);
    std::string_view shape = take_until(rest, ")");
    if (const auto number = NpyType::named(type); number && shape.empty()) {
      columns.emplace_back(static_cast<std::size_t>(record_bytes), *number);
      text += fmt::format("{}\t", name);
    }
    while (!shape.empty())
      bytes *= static_cast<double>(parse_number<std::size_t>(take_until(shape, ",(")).value_or(1));
    record_bytes += bytes;
  }
  const std::vector<std::byte> data = npy_data(file, header, record_bytes);
  for (std::size_t start = 0; start < data.size(); start += static_cast<std::size_t>(record_bytes)) {
    text += '\n';
    for (const auto& [offset, type] : columns)
      fmt::format_to(std::back_inserter(text), "{}\t", type.number_at(&data[start + offset], 0));
  }
  return text;
}

}  // namespace

bool is_npy(const InputFile& file) {
  std::string start(std::min<std::size_t>(file.size(), 6), 0);
  file.read(0, std::as_writable_bytes(std::span(start)));
  return start == "\x93NUMPY" || extension_of(file.label()) == ".npy";
}

std::string npy_text(std::span<const std::byte> padded, NpyType type) {
  if (type.bytes == 1) {
    const std::string_view text(reinterpret_cast<const char*>(padded.data()), padded.size());
    return utf8(code_points(text.substr(0, text.find('\0'))));
  }
  std::u32string points(padded.size() / sizeof(char32_t), 0);
  std::copy_n(padded.data(), points.size() * sizeof(char32_t), reinterpret_cast<std::byte*>(points.data()));
  return utf8(points.substr(0, points.find(U'\0')));
}

std::optional<Array> read_npy_array(const InputFile& file) {
  const std::optional<NpyHeader> header = npy_header_of(file);
  if (!header || !header->fields.empty()) return std::nullopt;
  const std::vector<std::byte> data = npy_data(file, *header, static_cast<double>(header->type.bytes));
  Array array{header->shape, std::vector<double>(data.size() / header->type.bytes)};
  for (std::size_t index = 0; double& value : array.values) {
    value = header->type.number_at(data.data(),
                                   header->is_fortran_order ? column_major(index, header->shape) : index);
    ++index;
  }
  return array;
}

Table read_table(const InputFile& file, const TableHints& hints) {
  const std::optional<NpyHeader> header = npy_header_of(file);
  if (header && header->fields.empty())
    fail(ErrorCode::format, "{} is an array without named columns; save it as text", file.label());
  return {file.label(), header ? records_as_text(file, *header) : file.text(), hints};
}

}  // namespace dsp
