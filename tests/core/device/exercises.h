// The test kernel's jobs, as functions.
#pragma once

#include <numeric>

#include "core/device/launch.h"
#include "core/device/transfers.h"
#include "tests/core/device/exercise.k"

namespace dsp {

using Words = Buffer<std::uint32_t>;

inline void exercise(Stream& stream, const Words& x, const Words& y, kernels::ExerciseArgs arguments,
                     const Grid& grid) {
  Launch launch(stream);
  arguments.x = launch.in(x);
  arguments.y = launch.out(y);
  launch.run(KernelHandle(stream.device(), kernels::exercise), arguments, grid);
}

/// y = x + amount. On a GPU, `delay` keeps the kernel running for a while before it reads.
inline void add(Stream& stream, const Words& x, const Words& y, std::uint32_t amount,
                std::uint32_t delay = 0) {
  const auto count = static_cast<std::uint32_t>(x.size());
  exercise(stream, x, y,
           {.job = kernels::exercise_add, .rows = 1, .columns = count, .amount = amount, .delay = delay},
           Grid::per_sample(1, count));
}

inline std::vector<std::uint32_t> counting(std::size_t count, std::uint32_t first = 0) {
  std::vector<std::uint32_t> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

}  // namespace dsp
