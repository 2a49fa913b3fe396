// The CUDA definitions of the macros and types that `portable.h` describes.
#pragma once

#define DEVICE_CODE
#define DSP_CONSTANT constexpr
#define FUNCTION __device__ __forceinline__
#define UNROLL _Pragma("unroll")
// nvcc never reorders floating-point sums.
#define PRECISE

using uint = unsigned;

#define SUBGROUP 32u
#define LANE (threadIdx.x % SUBGROUP)
#define LOCAL_ID threadIdx.x
#define GROUP_SIZE blockDim.x
#define GROUP_ID (blockIdx.y * gridDim.x + blockIdx.x)
#define GLOBAL_ID (GROUP_ID * GROUP_SIZE + LOCAL_ID)
#define SUBGROUP_IN_GROUP (LOCAL_ID / SUBGROUP)
#define SHARED(T, name, count)        \
  constexpr uint name##_size = count; \
  __shared__ __align__(16) T name[count]

/// Waits for the previous kernel to finish. From Hopper on, a kernel is launched while the previous one still
/// runs (programmatic dependent launch).
FUNCTION void await_turn() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

#ifdef DSP_CHECKED_KERNELS
template <class Arguments>
struct Checked {
  uint out_of_range;
  Arguments arguments;
};
__shared__ uint* out_of_range;

#define MAIN(Arguments)                                     \
  FUNCTION void body(const Arguments& a);                   \
  extern "C" __global__ void run(Checked<Arguments>* all) { \
    await_turn();                                           \
    if (LOCAL_ID == 0) out_of_range = &all->out_of_range;   \
    __syncthreads();                                        \
    body(all->arguments);                                   \
  }                                                         \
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
#define MAIN(Arguments) BOUNDED_MAIN(Arguments, )
#define LOADING_MAIN(Arguments, group, resident) BOUNDED_MAIN(Arguments, __launch_bounds__(group, resident))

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
  return slice.holds(index) ? atomicAdd(slice.data + index, value) : 0u;
}

FUNCTION void barrier() { __syncthreads(); }
/// A barrier that only improves speed: results never depend on it.
FUNCTION void keep_step() { __syncthreads(); }
FUNCTION uint bits_of(float value) { return __float_as_uint(value); }
FUNCTION float float_of(uint bits) { return __uint_as_float(bits); }
FUNCTION float round_even(float value) { return rintf(value); }
FUNCTION float rough_quotient(float above, float below) {
  float quotient;
  asm("div.approx.ftz.f32 %0, %1, %2;" : "=f"(quotient) : "f"(above), "f"(below));
  return quotient;
}
FUNCTION uint lowest_bit(uint bits) { return __ffs(bits) - 1; }

template <class T, class Combine>
FUNCTION T subgroup_reduce(T value, Combine combine) {
  UNROLL for (uint step = SUBGROUP / 2; step > 0; step /= 2) value =
      combine(value, __shfl_xor_sync(~0u, value, step));
  return value;
}
FUNCTION float subgroup_sum(float value) {
  return subgroup_reduce(value, [](float p, float q) { return p + q; });
}
#if __CUDA_ARCH__ >= 800
FUNCTION uint subgroup_sum(uint value) { return __reduce_add_sync(~0u, value); }
FUNCTION uint subgroup_min(uint value) { return __reduce_min_sync(~0u, value); }
FUNCTION uint subgroup_max(uint value) { return __reduce_max_sync(~0u, value); }
#else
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
using Quad = float4;
#define quad_of make_float4
FUNCTION Quad get4(FloatsIn slice, uint quad) {
  return slice.holds(4 * quad + 3) ? reinterpret_cast<const Quad*>(slice.data)[quad] : Quad{};
}
FUNCTION void put4(FloatsOut slice, uint quad, Quad value) {
  if (slice.holds(4 * quad + 3)) reinterpret_cast<Quad*>(slice.data)[quad] = value;
}
