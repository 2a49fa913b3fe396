#include "core/io/file/parameter_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/base/number_text.h"
#include "core/io/file/npy_header.h"

namespace dsp {
namespace {

/// Where the element at `index` in row-major order stands in column-major order.
std::size_t column_major(std::size_t index, const std::vector<std::size_t>& shape) {
  std::size_t position = 0;
  for (auto size = shape.rbegin(); size != shape.rend(); index /= *size++)
    position = position * *size + index % *size;
  return position;
}

Array load_npy_parameters(const InputFile& file) {
  const NpyHeader header = read_npy_header(file);
  std::vector<std::byte> data(file.size() - header.data_position);
  // A product in double cannot wrap around to the right size.
  auto claimed_bytes = static_cast<double>(header.type.bytes);
  for (const std::size_t size : header.shape) claimed_bytes *= static_cast<double>(size);
  if (claimed_bytes != static_cast<double>(data.size())) {
    fail(ErrorCode::format, "{} claims {} numbers of {} bytes, but has {} bytes for them; save it again",
         file.label(), describe_shape(header.shape), header.type.bytes, data.size());
  }
  file.read(header.data_position, data);

  Array parameters{header.shape, std::vector<double>(data.size() / header.type.bytes)};
  for (std::size_t index = 0; double& value : parameters.values) {
    const std::size_t position = header.is_fortran_order ? column_major(index, header.shape) : index;
    value = header.type.visit(&data[position * header.type.bytes],
                              [](auto number) { return static_cast<double>(number); });
    if (!std::isfinite(value)) {
      fail(ErrorCode::format, "{} holds {} at element {}; all must be finite", file.label(), value, index);
    }
    ++index;
  }
  return parameters;
}

}  // namespace

bool Array::is_vector() const {
  return std::ranges::count_if(shape, [](std::size_t size) { return size != 1; }) <= 1;
}

Array load_parameters(std::string_view property, const std::filesystem::path& path) {
  const InputFile file(property, path);
  file.check_small();
  std::string start(std::min<std::size_t>(file.size(), 6), 0);
  file.read(0, std::as_writable_bytes(std::span(start)));
  if (start == "\x93NUMPY" || extension_of(path) == ".npy") return load_npy_parameters(file);
  return parse_number_table(file.label(), file.text());
}

std::vector<double> load_channel_values(std::string_view property, const std::filesystem::path& path,
                                        std::size_t channels) {
  Array file = load_parameters(property, path);
  if (!file.is_vector() || file.values.size() != channels) {
    fail(ErrorCode::settings, "{} is {}, but {} channels need {} numbers in one row or column",
         file_label(property, path), describe_shape(file.shape), channels, channels);
  }
  return std::move(file.values);
}

std::vector<double> channel_values(std::string_view property, std::string_view list,
                                   const std::filesystem::path& path, std::size_t channels) {
  if (!path.empty()) {
    if (!list.empty()) fail(ErrorCode::settings, "{0} and {0}-file are both set; choose one", property);
    return load_channel_values(fmt::format("{}-file", property), path, channels);
  }
  std::vector<double> values = parse_number_list(property, list);
  if (values.size() == 1) values.resize(channels, values.front());
  if (!values.empty() && values.size() != channels) {
    fail(ErrorCode::settings, "{} has {} numbers, but {} channels need {}, or one for all", property,
         values.size(), channels, channels);
  }
  return values;
}

Array dense_parameters(const SparseMatrix& matrix, std::size_t columns) {
  Array dense{{matrix.size(), columns}, std::vector<double>(matrix.size() * columns)};
  for (std::size_t row = 0; row < matrix.size(); ++row) {
    for (std::size_t term = 0; term < matrix[row].columns.size(); ++term)
      dense.values[row * columns + matrix[row].columns[term]] = matrix[row].weights[term];
  }
  return dense;
}

void save_parameters(const Destination& destination, const Array& parameters) {
  const std::string header =
      npy_header("'<f8'", parameters.shape.at(0), std::span(parameters.shape).subspan(1));
  OutputFile file(destination, OutputFile::Visible::when_closed);
  file.append(std::as_bytes(std::span(header)));
  file.append(std::as_bytes(std::span(parameters.values)));
  file.close();
}

std::string describe_shape(const std::vector<std::size_t>& shape) {
  return shape.empty() ? "1" : fmt::format("{}", fmt::join(shape, " x "));
}

}  // namespace dsp
