#include "core/io/file/parameter_file.h"

#include <fmt/format.h>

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

/// In double, so that the product cannot wrap around to the right size.
double elements_of(const std::vector<std::size_t>& shape) {
  double elements = 1;
  for (const std::size_t size : shape) elements *= static_cast<double>(size);
  return elements;
}

void check_finite(const std::string& label, const Array& array) {
  const auto found = std::ranges::find_if(array.values, [](double value) { return !std::isfinite(value); });
  if (found != array.values.end())
    fail(ErrorCode::format, "{} holds {} at element {}; all must be finite", label, *found,
         found - array.values.begin());
}

Array load_npy_parameters(const InputFile& file) {
  const NpyHeader header = read_npy_header(file);
  std::vector<std::byte> data(file.size() - header.data_position);
  if (elements_of(header.shape) * static_cast<double>(header.type.bytes) !=
      static_cast<double>(data.size())) {
    fail(ErrorCode::format, "{} claims {} numbers of {} bytes, but has {} bytes for them; save it again",
         file.label(), describe_shape(header.shape), header.type.bytes, data.size());
  }
  file.read(header.data_position, data);

  Array parameters{header.shape, std::vector<double>(data.size() / header.type.bytes)};
  for (std::size_t index = 0; double& value : parameters.values) {
    const std::size_t position = header.is_fortran_order ? column_major(index, header.shape) : index;
    value = header.type.visit(&data[position * header.type.bytes],
                              [](auto number) { return static_cast<double>(number); });
    ++index;
  }
  check_finite(file.label(), parameters);
  return parameters;
}

}  // namespace

Array load_parameters(std::string_view property, const std::filesystem::path& path) {
  const InputFile file(property, path);
  file.check_small();
  std::string start(std::min<std::size_t>(file.size(), 6), 0);
  file.read(0, std::as_writable_bytes(std::span(start)));
  if (start == "\x93NUMPY" || extension_of(path) == ".npy") return load_npy_parameters(file);
  return parse_number_table(file.label(), file.text());
}

Array load_parameters(std::string_view property, const ArraySource& source) {
  if (!source.in_memory) return load_parameters(property, std::filesystem::path(source.path));
  const Array& array = *source.in_memory;
  const std::string label = fmt::format("{}={}", property, source);
  if (elements_of(array.shape) != static_cast<double>(array.values.size()))
    fail(ErrorCode::settings, "{} has the shape {}, but {} numbers", label, describe_shape(array.shape),
         array.values.size());
  check_finite(label, array);
  return array;
}

std::vector<double> load_channel_values(std::string_view property, const ArraySource& source,
                                        std::size_t channels) {
  Array file = load_parameters(property, source);
  if (!file.is_vector() || file.values.size() != channels) {
    fail(ErrorCode::settings, "{}={} is {}, but {} channels need {} numbers in one row or column", property,
         source, describe_shape(file.shape), channels, channels);
  }
  return std::move(file.values);
}

std::vector<double> channel_values(std::string_view property, std::string_view list,
                                   const ArraySource& source, std::size_t channels) {
  if (!source.empty()) {
    if (!list.empty()) fail(ErrorCode::settings, "{0} and {0}-file are both set; choose one", property);
    return load_channel_values(fmt::format("{}-file", property), source, channels);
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

}  // namespace dsp
