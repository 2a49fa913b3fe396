// Arrays of numbers on the host, such as a matrix or a filter's taps, and where a stage gets one from.
#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

namespace dsp {

struct Array {
  std::vector<std::size_t> shape;
  std::vector<double> values;  ///< Row-major.

  /// Whether it is a single row or column.
  [[nodiscard]] bool is_vector() const;
};

/// "384 x 384", for messages.
std::string describe_shape(const std::vector<std::size_t>& shape);

/// The value of an option of the type "array": a file's path, an array in memory, or neither.
/// `load_parameters` turns it into an `Array`.
struct ArraySource {
  std::string path;
  std::shared_ptr<const Array> in_memory;

  [[nodiscard]] bool empty() const { return path.empty() && !in_memory; }
  bool operator==(const ArraySource&) const = default;
};

}  // namespace dsp

template <>
struct fmt::formatter<dsp::ArraySource> : formatter<string_view> {
  auto format(const dsp::ArraySource& source, format_context& context) const {
    return formatter<string_view>::format(source.in_memory ? "(array)" : source.path.c_str(), context);
  }
};
