// The few words in which CUDA, GLSL and host C++ differ.
//
// A .k file includes this and compiles as all three. The host sees the constants and the argument struct
// between DSP_ARGUMENTS and DSP_KERNEL; a GPU also sees the part under DEVICE_CODE, where `a` is the struct.
//
//   FloatsIn, FloatsOut, WordsIn, WordsOut   slices of buffers; BytesIn and BytesOut are indexed by words
//   get, put, sub, atomic_add                all access to a slice, so that `checked_kernels` can check it
//   SHARED, SHARED_GET, SHARED_PUT           the same for memory that a group shares
//   PLANE, LANE, plane_sum, ...              a warp or subgroup. Its size is 4 to 64: assume none.
#ifndef DSP_KERNELS_PORTABLE_H
#define DSP_KERNELS_PORTABLE_H

#if defined(__CUDACC__)
#include "kernels/portable_cuda.h"
#elif defined(VULKAN)
#include "kernels/portable_glsl.h"
#else
#include "kernels/kernel.h"
#include "kernels/slice.h"

namespace dsp::kernels {
using uint = std::uint32_t;
using FloatsIn = Slice<const float>;
using FloatsOut = Slice<float>;
using WordsIn = Slice<const uint>;
using WordsOut = Slice<uint>;
using BytesIn = Slice<const std::byte>;
using BytesOut = Slice<std::byte>;
}  // namespace dsp::kernels

#define DSP_CONSTANT inline constexpr
#define DSP_FUNCTION constexpr
#define DSP_ARGUMENTS namespace dsp::kernels {
#define DSP_KERNEL(name, Arguments, group)                                               \
  void name##_on_cpu(const void* arguments, const Tile& tile);                           \
  std::span<const GpuCode> name##_on_gpu();                                              \
  inline constexpr Kernel<Arguments> name{{#name, group, name##_on_cpu, name##_on_gpu}}; \
  }
#endif

#ifdef DEVICE_CODE
#define DSP_ARGUMENTS
#define DSP_FUNCTION FUNCTION
#define DSP_KERNEL(name, Arguments, group)

// A table with a value for each channel repeats its start for this many more, so that a CPU vector can run
// on from one frame into the next. It equals `widest_vector`.
#define TABLE_OVERHANG 16u

#ifdef DSP_CHECKED_KERNELS
#define SHARED_GET(name, index) (within(index, name##_size) ? name[index] : name[0] - name[0])
#define SHARED_PUT(name, index, value) \
  if (within(index, name##_size)) name[index] = (value)
#else
#define SHARED_GET(name, index) name[index]
#define SHARED_PUT(name, index, value) name[index] = (value)
#endif

/// Copies between any two of: a slice (get, put) and shared memory (SHARED_GET, SHARED_PUT).
/// A short, constant count unrolls.
#define COPY(write, to, to_first, read, from, from_first, count) \
  UNROLL for (uint copied = 0u; copied < (count); ++copied)      \
      write(to, (to_first) + copied, read(from, (from_first) + copied))
#endif

#endif
