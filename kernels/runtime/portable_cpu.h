// The definitions that `portable.h` describes, for running a kernel's device code on the CPU, where it has no
// NAME_cpu.h. They add to those of the host. `each_thread_cpu.h` calls MAIN for one thread after another, so
// threads cannot work together. The thread's indices are parameters of MAIN, which other functions do not
// see.
#pragma once

// These two put the overloads for float into the global namespace, where device code stands.
#include <math.h>    // NOLINT(modernize-deprecated-headers)
#include <stdlib.h>  // NOLINT(modernize-deprecated-headers)

#include <cstring>

#include "kernels/runtime/grid_tile.h"
#include "kernels/runtime/portable.h"

#define DEVICE_CODE
#define VARIANT 0
#define FUNCTION [[gnu::always_inline]] static inline
#define PRECISE
#define TABLE_OVERHANG widest_vector
#define MAIN(Arguments)                                                                    \
  FUNCTION void run_thread(const Arguments& a, [[maybe_unused]] uint GLOBAL_ID,            \
                           [[maybe_unused]] uint GROUP_ID, [[maybe_unused]] uint LOCAL_ID, \
                           [[maybe_unused]] uint GROUP_SIZE)
#define LOADING_MAIN(Arguments, group, resident) MAIN(Arguments)

// clang-format off
#define NEEDS_CPU_CODE _Pragma("GCC error \"this kernel's threads work together, so it needs CPU code of its own: write NAME_cpu.h beside NAME.k\"")
// clang-format on
#define SHARED(T, name, count) NEEDS_CPU_CODE
#define SUBGROUP NEEDS_CPU_CODE 1u
#define LANE NEEDS_CPU_CODE 0u
#define SUBGROUP_IN_GROUP NEEDS_CPU_CODE 0u
#define barrier() NEEDS_CPU_CODE
#define subgroup_sum NEEDS_CPU_CODE
#define subgroup_min NEEDS_CPU_CODE
#define subgroup_max NEEDS_CPU_CODE

namespace dsp::kernels {

// As on a GPU, the smaller of a number and a NaN is the number.
FUNCTION float min(float p, float q) { return q < p || p != p ? q : p; }
FUNCTION float max(float p, float q) { return q > p || p != p ? q : p; }
FUNCTION uint min(uint p, uint q) { return q < p ? q : p; }
FUNCTION uint max(uint p, uint q) { return q > p ? q : p; }
FUNCTION int min(int p, int q) { return q < p ? q : p; }
FUNCTION int max(int p, int q) { return q > p ? q : p; }

FUNCTION void keep_step() {}
FUNCTION float float_of(uint bits) { return std::bit_cast<float>(bits); }
FUNCTION float round_even(float value) { return std::rint(value); }
FUNCTION float rough_quotient(float above, float below) { return above / below; }
FUNCTION uint lowest_bit(uint bits) { return std::countr_zero(bits); }

template <class T>
FUNCTION Slice<T> sub(Slice<T> slice, uint first, uint count) {
  return slice.sub(first, count);
}

// Bytes are indexed by words. A device's memory always has the whole word that holds the last byte.
FUNCTION uint get(BytesIn slice, uint index) {
  const std::size_t first = sizeof(uint) * index;
  uint word = 0;
  if (slice.holds(first, 1)) std::memcpy(&word, slice.address(first), sizeof word);
  return word;
}
FUNCTION uint get(BytesOut slice, uint index) { return get(BytesIn(slice), index); }
FUNCTION void put(BytesOut slice, uint index, uint word) {
  const std::size_t first = sizeof(uint) * index;
  if (slice.holds(first, 1)) std::memcpy(slice.address(first), &word, sizeof word);
}

struct Quad {
  float x, y, z, w;
};
FUNCTION Quad quad_of(float x, float y, float z, float w) { return {x, y, z, w}; }
FUNCTION Quad get4(FloatsIn slice, uint quad) {
  const std::size_t first = std::size_t{4} * quad;
  return {slice[first], slice[first + 1], slice[first + 2], slice[first + 3]};
}
FUNCTION void put4(FloatsOut slice, uint quad, Quad value) {
  const std::size_t first = std::size_t{4} * quad;
  if (slice.holds(first, 4)) std::memcpy(slice.address(first), &value, sizeof value);
}

}  // namespace dsp::kernels

using namespace dsp::kernels;
