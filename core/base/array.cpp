#include "core/base/array.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace dsp {

bool Array::is_vector() const {
  return std::ranges::count_if(shape, [](std::size_t size) { return size != 1; }) <= 1;
}

std::string describe_shape(const std::vector<std::size_t>& shape) {
  return shape.empty() ? "1" : fmt::format("{}", fmt::join(shape, " x "));
}

}  // namespace dsp
