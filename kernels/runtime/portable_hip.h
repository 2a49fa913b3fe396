// The HIP definitions of the macros and types that `portable.h` describes. They use only what Clang has built
// in, so the code needs none of ROCm's headers or device libraries, and is not tied to one release of it.
//
// A subgroup is 32 lanes on every card. On a card of 64 lanes, a wavefront holds two subgroups.
#pragma once

// A product is fused with a sum only within one expression, so a PRECISE variable holds a rounded value.
#pragma clang fp contract(on)

#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define FUNCTION __attribute__((device, always_inline)) inline
#define LOCAL_ID __builtin_amdgcn_workitem_id_x()
#define GROUP_SIZE uint(__builtin_amdgcn_workgroup_size_x())
// AMD's grids count threads, not groups.
#define GROUP_ID                                                                       \
  (__builtin_amdgcn_workgroup_id_y() * (__builtin_amdgcn_grid_size_x() / GROUP_SIZE) + \
   __builtin_amdgcn_workgroup_id_x())
// Code for groups of up to 1024 threads, the default, would have a quarter of the registers.
#define ANY_GROUP __attribute__((amdgpu_flat_work_group_size(1, 256)))
// `resident` is tuned to NVIDIA's assembler and register file.
#define RESIDENT_GROUPS(group, resident) __attribute__((amdgpu_flat_work_group_size(1, group)))

using uint = unsigned;
using size_t = __SIZE_TYPE__;
using Quad = float __attribute__((ext_vector_type(4)));
FUNCTION Quad quad_of(float x, float y, float z, float w) { return Quad{x, y, z, w}; }

/// A kernel starts only after the previous one has ended.
FUNCTION void await_turn() {}

FUNCTION void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
FUNCTION uint fetch_and_add(uint* counter, uint value) {
  return __atomic_fetch_add(counter, value, __ATOMIC_RELAXED);
}
FUNCTION uint bits_of(float value) { return __builtin_bit_cast(uint, value); }
FUNCTION float float_of(uint bits) { return __builtin_bit_cast(float, bits); }
FUNCTION float round_even(float value) { return __builtin_rintf(value); }
FUNCTION float rough_quotient(float above, float below) { return above * __builtin_amdgcn_rcpf(below); }
FUNCTION uint lowest_bit(uint bits) { return __builtin_ffs(bits) - 1; }

// The mathematics that CUDA and GLSL have under the same names. Of a number and a NaN, `min` and `max` give
// the number, as in CUDA.
template <class T>
FUNCTION T min(T p, T q) {
  return q < p ? q : p;
}
template <class T>
FUNCTION T max(T p, T q) {
  return p < q ? q : p;
}
FUNCTION float min(float p, float q) { return __builtin_fminf(p, q); }
FUNCTION float max(float p, float q) { return __builtin_fmaxf(p, q); }
template <class T>
FUNCTION T abs(T value) {
  return __builtin_elementwise_abs(value);
}
FUNCTION float floor(float value) { return __builtin_floorf(value); }
FUNCTION float ceil(float value) { return __builtin_ceilf(value); }
FUNCTION float trunc(float value) { return __builtin_truncf(value); }
FUNCTION float sqrt(float value) { return __builtin_sqrtf(value); }
FUNCTION float exp(float value) { return __builtin_expf(value); }
FUNCTION float exp2(float value) { return __builtin_exp2f(value); }
FUNCTION float log(float value) { return __builtin_logf(value); }
FUNCTION float log2(float value) { return __builtin_log2f(value); }
FUNCTION float fma(float p, float q, float r) { return __builtin_fmaf(p, q, r); }
FUNCTION bool isnan(float value) { return __builtin_isnan(value); }
FUNCTION bool isinf(float value) { return __builtin_isinf(value); }

/// With fewer than 32 for `flipped_bits`, the other lane is in the same half of a wavefront of 64.
template <class T>
FUNCTION T of_other_lane(T value, uint flipped_bits) {
  const uint lane = __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0u));
  return __builtin_bit_cast(
      T, __builtin_amdgcn_ds_bpermute(4 * (lane ^ flipped_bits), __builtin_bit_cast(int, value)));
}

#include "kernels/runtime/portable_cuda_hip.h"
