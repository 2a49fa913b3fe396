// The part of HIP's binary interface that `runtime.h` does not cover. It is the same in ROCm 5, 6 and 7, so
// one build serves them all, and needs none of their headers. The tests check it against the installed
// version's.
#pragma once

#include "core/device/cuda_hip/runtime.h"

namespace dsp::cuda_hip::hip {

inline constexpr Status no_device = 100;
/// The direction of a copy, if it follows from the addresses.
inline constexpr int any_direction = 4;
inline constexpr int processor_count_attribute = 63, shared_bytes_attribute = 74;

/// `hipDeviceProp_t` changed in ROCm 6, and its function got a new name. We need only `gcnArchName` from it.
struct PropertiesLayout {
  const char* function;
  std::size_t bytes, architecture_offset;
};
inline constexpr PropertiesLayout properties_since_6{"hipGetDevicePropertiesR0600", 1472, 1160};
inline constexpr PropertiesLayout properties_before_6{"hipGetDeviceProperties", 792, 396};

// The result, the name and the parameters.
// clang-format off
#define DSP_HIP_ONLY_FUNCTIONS(X)                                                                        \
  X(const char*, hipGetErrorString, Status status)                                                       \
  X(Status, hipGetDevice, int* gpu)                                                                      \
  X(Status, hipSetDevice, int gpu)                                                                       \
  X(int, hipGetStreamDeviceId, Handle stream)                                                            \
  X(Status, hipMemcpyAsync, void* to, const void* from, std::size_t bytes, int direction, Handle stream) \
  X(Status, hipModuleLaunchKernel, Handle function, unsigned groups_x, unsigned groups_y,                \
    unsigned groups_z, unsigned threads_x, unsigned threads_y, unsigned threads_z, unsigned more_shared, \
    Handle stream, void** parameters, void** extra)
// clang-format on

}  // namespace dsp::cuda_hip::hip
