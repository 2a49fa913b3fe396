// The CUDA definitions of the macros and types that `portable.h` describes.
#pragma once

#define FUNCTION __device__ __forceinline__
#define LOCAL_ID threadIdx.x
#define GROUP_SIZE blockDim.x
#define GROUP_ID (blockIdx.y * gridDim.x + blockIdx.x)
#define ANY_GROUP
#define RESIDENT_GROUPS(group, resident) __launch_bounds__(group, resident)

using uint = unsigned;
using Quad = float4;
#define quad_of make_float4

/// Waits for the previous kernel to finish. From Hopper on, a kernel is launched while the previous one still
/// runs (programmatic dependent launch).
FUNCTION void await_turn() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

FUNCTION void barrier() { __syncthreads(); }
FUNCTION uint fetch_and_add(uint* counter, uint value) { return atomicAdd(counter, value); }
FUNCTION uint bits_of(float value) { return __float_as_uint(value); }
FUNCTION float float_of(uint bits) { return __uint_as_float(bits); }
FUNCTION float round_even(float value) { return rintf(value); }
FUNCTION float rough_quotient(float above, float below) {
  float quotient;
  asm("div.approx.ftz.f32 %0, %1, %2;" : "=f"(quotient) : "f"(above), "f"(below));
  return quotient;
}
FUNCTION uint lowest_bit(uint bits) { return __ffs(bits) - 1; }

template <class T>
FUNCTION T of_other_lane(T value, uint flipped_bits) {
  return __shfl_xor_sync(~0u, value, flipped_bits);
}
#if __CUDA_ARCH__ >= 800
#define REDUCES_WORDS
FUNCTION uint subgroup_sum(uint value) { return __reduce_add_sync(~0u, value); }
FUNCTION uint subgroup_min(uint value) { return __reduce_min_sync(~0u, value); }
FUNCTION uint subgroup_max(uint value) { return __reduce_max_sync(~0u, value); }
#endif

#include "kernels/runtime/portable_cuda_hip.h"
