// Per-channel values in the layout that kernels call a channel table.
#pragma once

#include <cstddef>
#include <vector>

#include "kernels/runtime/kernel.h"

namespace dsp {

/// `rows` tables of `value(row, channel)`, each of that length, going round the channels.
template <class Value>
std::vector<float> value_tables(std::size_t rows, std::size_t channels, std::size_t length,
                                const Value& value) {
  std::vector<float> tables;
  tables.reserve(rows * length);
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t place = 0; place < length; ++place)
      tables.push_back(static_cast<float>(value(row, place % channels)));
  }
  return tables;
}

/// Each repeats its start for a vector's length, so that a CPU kernel can run on from one frame into the
/// next.
template <class Value>
std::vector<float> channel_tables(std::size_t rows, std::size_t channels, const Value& value) {
  return value_tables(rows, channels, channels + kernels::widest_vector, value);
}

/// For kernels that also take a single value for all channels.
constexpr std::size_t shared_table_length(std::size_t channels) {
  return channels == 1 ? 1 : channels + kernels::widest_vector;
}

}  // namespace dsp
