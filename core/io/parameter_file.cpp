#include "core/io/parameter_file.h"

#include <fmt/format.h>

#include <cmath>

#include "core/error.h"
#include "core/io/npy_header.h"
#include "core/io/output_file.h"

namespace dsp {
namespace {

/// Where the element at `index` in row-major order stands in column-major order.
std::size_t column_major(std::size_t index, const std::vector<std::size_t>& shape) {
  std::size_t position = 0;
  for (auto size = shape.rbegin(); size != shape.rend(); index /= *size++)
    position = position * *size + index % *size;
  return position;
}

}  // namespace

Parameters load_parameters(std::string_view property, const std::filesystem::path& path) {
  const InputFile file(property, path);
  file.check_small();
  const NpyHeader header = read_npy_header(file);
  std::vector<std::byte> data(file.size() - header.data_position);
  // A product in double cannot wrap around to the right size.
  auto claimed_bytes = static_cast<double>(header.type.bytes);
  for (const std::size_t size : header.shape) claimed_bytes *= static_cast<double>(size);
  if (claimed_bytes != static_cast<double>(data.size())) {
    fail(Fault::format, "{} claims {} numbers of {} bytes, but has {} bytes for them; save it again",
         file.label(), describe_shape(header.shape), header.type.bytes, data.size());
  }
  file.read(header.data_position, data);

  Parameters parameters{header.shape, std::vector<double>(data.size() / header.type.bytes)};
  for (std::size_t index = 0; double& value : parameters.values) {
    const std::size_t position = header.is_fortran_order ? column_major(index, header.shape) : index;
    value = header.type.visit(&data[position * header.type.bytes],
                              [](auto number) { return static_cast<double>(number); });
    if (!std::isfinite(value)) {
      fail(Fault::format, "{} holds {} at element {}; all must be finite", file.label(), value, index);
    }
    ++index;
  }
  return parameters;
}

void check_parameters_writable(std::string_view property, const std::filesystem::path& path, bool overwrite) {
  Destination{std::string(property), path, overwrite}.check();
}

void save_parameters(std::string_view property, const std::filesystem::path& path,
                     const Parameters& parameters, bool overwrite) {
  const std::string header =
      npy_header("'<f8'", parameters.shape.at(0), std::span(parameters.shape).subspan(1));
  OutputFile file({std::string(property), path, overwrite}, OutputFile::Visible::when_closed);
  file.append(std::as_bytes(std::span(header)));
  file.append(std::as_bytes(std::span(parameters.values)));
  file.close();
}

std::string describe_shape(const std::vector<std::size_t>& shape) {
  return shape.empty() ? "1" : fmt::format("{}", fmt::join(shape, " x "));
}

}  // namespace dsp
