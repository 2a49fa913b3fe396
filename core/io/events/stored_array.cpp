#include "core/io/events/stored_array.h"

#include <cmath>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/io/file/table_file.h"

namespace dsp {

StoredArray::StoredArray(const std::filesystem::path& path) {
  const InputFile file("", path);
  label_ = file.label();
  header_ = read_npy_header(file, true);
  const std::uint64_t size = file.size() - header_.data_position;
  if (size > limits::held_bytes)
    fail(ErrorCode::format, "{} is beyond the limit of {} GiB", label_, limits::held_bytes >> 30);
  for (std::size_t axis = 1; axis < header_.shape.size(); ++axis) {
    const std::size_t length = header_.shape[axis];
    if (length == 0 || length > limits::buffer_elements / width_)
      fail(ErrorCode::format, "{} has a damaged shape", label_);
    width_ *= length;
  }
  if (header_.holds_objects)
    fail(ErrorCode::format, "{} holds Python objects; save it as plain numbers", label_);
  rows_ = size / (width_ * header_.type.bytes * std::max<std::size_t>(header_.characters, 1));
  bytes_.resize(size);
  file.read(header_.data_position, bytes_);
}

double StoredArray::number(std::size_t row, std::size_t column) const {
  if (!header_.is_fortran_order) return header_.type.number_at(bytes_.data(), row * width_ + column);
  std::size_t index = 0;
  for (std::size_t axis = header_.shape.size(); axis-- > 1; column /= header_.shape[axis])
    index = index * header_.shape[axis] + column % header_.shape[axis];
  return header_.type.number_at(bytes_.data(), index * rows_ + row);
}

std::int64_t StoredArray::whole(std::size_t row, std::int64_t low, std::int64_t high) const {
  const double value = number(row);
  if (!(value >= static_cast<double>(low) && value <= static_cast<double>(high)) ||
      value != std::floor(value))
    fail(ErrorCode::format, "{} holds {} in row {}, which is no whole number from {} to {}", label_, value,
         row, low, high);
  return static_cast<std::int64_t>(value);
}

std::string StoredArray::text(std::size_t row) const {
  const std::size_t size = header_.characters * header_.type.bytes;
  return npy_text(std::span(bytes_).subspan(row * width_ * size, size), header_.type);
}

}  // namespace dsp
