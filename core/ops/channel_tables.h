// Per-channel values in the layout that kernels call a channel table.
#pragma once

#include <cstddef>
#include <vector>

#include "kernels/kernel.h"

namespace dsp {

/// `rows` tables of `value(row, channel)`. Each repeats its start for a vector's length, so that a CPU kernel
/// can run on from one frame into the next.
template <class Value>
std::vector<float> channel_tables(std::size_t rows, std::size_t channels, const Value& value) {
  std::vector<float> tables;
  tables.reserve(rows * (channels + kernels::widest_vector));
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t place = 0; place < channels + kernels::widest_vector; ++place) {
      tables.push_back(static_cast<float>(value(row, place % channels)));
    }
  }
  return tables;
}

}  // namespace dsp
