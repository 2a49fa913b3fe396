// What CUDA and HIP have in common, of the macros and types that `portable.h` describes. `portable_cuda.h`
// and `portable_hip.h` define what differs, and then include this.
#pragma once

#define DEVICE_CODE
#define DSP_CONSTANT constexpr
#define UNROLL _Pragma("unroll")
// Neither compiler reorders floating-point sums.
#define PRECISE

#define SUBGROUP 32u
#define LANE (LOCAL_ID % SUBGROUP)
#define GLOBAL_ID (GROUP_ID * GROUP_SIZE + LOCAL_ID)
#define SUBGROUP_IN_GROUP (LOCAL_ID / SUBGROUP)
#define SHARED(T, name, count)        \
  constexpr uint name##_size = count; \
  __shared__ __attribute__((aligned(16))) T name[count]

#ifdef DSP_CHECKED_KERNELS
template <class Arguments>
struct Checked {
  uint out_of_range;
  Arguments arguments;
};
__shared__ uint* out_of_range;

#define MAIN(Arguments)                                               \
  FUNCTION void body(const Arguments& a);                             \
  extern "C" __global__ void ANY_GROUP run(Checked<Arguments>* all) { \
    await_turn();                                                     \
    if (LOCAL_ID == 0) out_of_range = &all->out_of_range;             \
    barrier();                                                        \
    body(all->arguments);                                             \
  }                                                                   \
  FUNCTION void body(const Arguments& a)

FUNCTION bool within(uint index, size_t size) {
  if (index >= size) *out_of_range = 1;
  return index < size;
}

template <class T, uint per_index = 1>
struct Slice {
  T* data;
  size_t size;
  FUNCTION bool holds(uint index) const { return within(index, (size + per_index - 1) / per_index); }
  FUNCTION Slice part(uint first, uint count) const {
    const size_t start = min(size_t{first}, size);
    return {data + start, min(size_t{count}, size - start)};
  }
};
#else
#define BOUNDED_MAIN(Arguments, bounds)                      \
  FUNCTION void body(const Arguments& a);                    \
  extern "C" __global__ void bounds run(const Arguments a) { \
    await_turn();                                            \
    body(a);                                                 \
  }                                                          \
  FUNCTION void body(const Arguments& a)
#define MAIN(Arguments) BOUNDED_MAIN(Arguments, ANY_GROUP)
#define LOADING_MAIN(Arguments, group, resident) BOUNDED_MAIN(Arguments, RESIDENT_GROUPS(group, resident))

template <class T, uint per_index = 1>
struct Slice {
  T* data;
  FUNCTION bool holds(uint) const { return true; }
  FUNCTION Slice part(uint first, uint) const { return {data + first}; }
};
#endif

using FloatsIn = Slice<const float>;
using FloatsOut = Slice<float>;
using WordsIn = Slice<const uint>;
using WordsOut = Slice<uint>;
using BytesIn = Slice<const uint, 4>;
using BytesOut = Slice<uint, 4>;

template <class T, uint per_index>
FUNCTION auto get(Slice<T, per_index> slice, uint index) {
  return slice.holds(index) ? slice.data[index] : T{};
}
template <class T, uint per_index>
FUNCTION void put(Slice<T, per_index> slice, uint index, T value) {
  if (slice.holds(index)) slice.data[index] = value;
}
template <class T>
FUNCTION Slice<T> sub(Slice<T> slice, uint first, uint count) {
  return slice.part(first, count);
}
FUNCTION uint atomic_add(WordsOut slice, uint index, uint value) {
  return slice.holds(index) ? fetch_and_add(slice.data + index, value) : 0u;
}

/// A barrier that only improves speed: results never depend on it.
FUNCTION void keep_step() { barrier(); }

template <class T, class Combine>
FUNCTION T subgroup_reduce(T value, Combine combine) {
  UNROLL for (uint step = SUBGROUP / 2; step > 0; step /= 2) value =
      combine(value, of_other_lane(value, step));
  return value;
}
FUNCTION float subgroup_sum(float value) {
  return subgroup_reduce(value, [](float p, float q) { return p + q; });
}
#ifndef REDUCES_WORDS
FUNCTION uint subgroup_sum(uint value) {
  return subgroup_reduce(value, [](uint p, uint q) { return p + q; });
}
FUNCTION uint subgroup_min(uint value) {
  return subgroup_reduce(value, [](uint p, uint q) { return min(p, q); });
}
FUNCTION uint subgroup_max(uint value) {
  return subgroup_reduce(value, [](uint p, uint q) { return max(p, q); });
}
#endif

// Four floats in one access; the index counts groups of four. The slice must be aligned to 16 bytes.
FUNCTION Quad get4(FloatsIn slice, uint quad) {
  return slice.holds(4 * quad + 3) ? reinterpret_cast<const Quad*>(slice.data)[quad] : Quad{};
}
FUNCTION void put4(FloatsOut slice, uint quad, Quad value) {
  if (slice.holds(4 * quad + 3)) reinterpret_cast<Quad*>(slice.data)[quad] = value;
}
