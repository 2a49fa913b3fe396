// Lays out per-channel constants, such as gains or thresholds, as the kernels read them.
#pragma once

#include <cstddef>
#include <vector>

#include "kernels/runtime/kernel.h"

namespace dsp {

/// Returns `rows` arrays of `length` floats, one after another. Element i of a row is `value(row, i %
/// channels)`.
template <class Value>
std::vector<float> repeated_constants(std::size_t rows, std::size_t channels, std::size_t length,
                                      const Value& value) {
  std::vector<float> tables;
  tables.reserve(rows * length);
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t place = 0; place < length; ++place)
      tables.push_back(static_cast<float>(value(row, place % channels)));
  }
  return tables;
}

/// Returns `rows` arrays of per-channel constants. Each repeats its start for one SIMD vector's length, so
/// that a CPU kernel can load a vector that crosses from one frame into the next.
template <class Value>
std::vector<float> per_channel_constants(std::size_t rows, std::size_t channels, const Value& value) {
  return repeated_constants(rows, channels, channels + kernels::widest_vector, value);
}

/// The length of one such array, for kernels that also accept a single value for all channels.
constexpr std::size_t shared_constants_length(std::size_t channels) {
  return channels == 1 ? 1 : channels + kernels::widest_vector;
}

}  // namespace dsp
