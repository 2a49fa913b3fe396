// Macros and types that let one kernel source compile as CUDA, HIP, GLSL and host C++.
//
// A .k file includes this header. The host sees the constants and the argument struct between DSP_ARGUMENTS
// and DSP_KERNEL. A GPU also sees the part under DEVICE_CODE, where `a` is the argument struct. A header puts
// what all three languages see between DSP_SHARED and DSP_SHARED_END. The CPU code of NAME.k is in
// NAME_cpu.h.
//
//   FloatsIn, FloatsOut, WordsIn, WordsOut   slices: views of buffers. BytesIn and BytesOut are indexed by
//                                            words on a GPU
//   get, put, sub, atomic_add                all access to a slice, so that `checked_kernels` can check it
//   SHARED, SHARED_GET, SHARED_PUT           the same for a group's shared memory
//   SUBGROUP, LANE, subgroup_sum, ...        the subgroup's size (any of 4 to 64), a thread's index in it,
//                                            and reductions over it
//
// Signals are interleaved: channel c of frame n is x[n * channels + c]. The kernels' comments use these
// terms:
//
//   word       a 32-bit unsigned integer
//   group      a CUDA thread block, or a Vulkan workgroup
//   subgroup   the threads that run in lockstep: a CUDA warp, or 32 lanes of an AMD wavefront
//   lane       one thread of a subgroup, or one element of a CPU vector
//   grid       the work of a launch, as rows and columns of cells: `Grid` in core/device/geometry.h
//   run        the consecutive frames or elements that one cell covers
//   VARIANT    a compile-time size. GPU code is built once for each value in kernels/meson.build
//   per-channel constants
//              an array with a value for each channel, followed by TABLE_OVERHANG more
#ifndef DSP_KERNELS_PORTABLE_H
#define DSP_KERNELS_PORTABLE_H

#if defined(__HIP__)
#include "kernels/runtime/portable_hip.h"
#elif defined(__CUDACC__)
#include "kernels/runtime/portable_cuda.h"
#elif defined(VULKAN)
#include "kernels/runtime/portable_glsl.h"
#else
#include <atomic>
#include <bit>
#include <cmath>

#include "kernels/runtime/device_limits.h"
#include "kernels/runtime/kernel.h"
#include "kernels/runtime/slice.h"

namespace dsp::kernels {
using uint = std::uint32_t;
using FloatsIn = Slice<const float>;
using FloatsOut = Slice<float>;
using WordsIn = Slice<const uint>;
using WordsOut = Slice<uint>;
using BytesIn = Slice<const std::byte>;
using BytesOut = Slice<std::byte>;

using std::floor;
inline uint bits_of(float value) { return std::bit_cast<uint>(value); }

template <class T>
auto get(Slice<T> slice, std::size_t index) {
  return slice[index];
}
template <class T>
void put(Slice<T> slice, std::size_t index, T value) {
  slice.put(index, value);
}
/// Returns the value before the addition.
inline uint atomic_add(WordsOut counters, std::size_t index, uint value) {
  if (!counters.holds(index, 1)) return 0;
  return std::atomic_ref(*counters.address(index)).fetch_add(value, std::memory_order_relaxed);
}
}  // namespace dsp::kernels

#define DSP_CONSTANT inline constexpr
#define DSP_FUNCTION inline
/// Unrolls the next loop, so that the arrays which it indexes stay in registers.
#define UNROLL _Pragma("GCC unroll 32")
#define DSP_SHARED namespace dsp::kernels {
#define DSP_SHARED_END }
#define DSP_ARGUMENTS DSP_SHARED
#define DSP_KERNEL(name, Arguments, group)                                               \
  void name##_on_cpu(const void* arguments, const Tile& tile);                           \
  std::span<const GpuCode> name##_on_gpu();                                              \
  inline constexpr Kernel<Arguments> name{{#name, group, name##_on_cpu, name##_on_gpu}}; \
  }
#endif

#ifdef DEVICE_CODE
#define DSP_SHARED
#define DSP_SHARED_END
#define DSP_ARGUMENTS
#define DSP_FUNCTION FUNCTION
#define DSP_KERNEL(name, Arguments, group)

// MAIN for a kernel that needs many loads in flight at once. `resident` is the number of groups that share a
// multiprocessor. Without that bound, CUDA's assembler saves registers by moving each load down to its use.
#ifndef LOADING_MAIN
#define LOADING_MAIN(Arguments, group, resident) MAIN(Arguments)
#endif

// An array of per-channel constants continues cyclically for this many values after the last channel, so that
// a CPU vector can cross from one frame into the next. It equals `widest_vector`.
#define TABLE_OVERHANG 16u

#ifdef DSP_CHECKED_KERNELS
#define SHARED_GET(name, index) (within(index, name##_size) ? name[index] : name[0] - name[0])
#define SHARED_PUT(name, index, value) \
  if (within(index, name##_size)) name[index] = (value)
#else
#define SHARED_GET(name, index) name[index]
#define SHARED_PUT(name, index, value) name[index] = (value)
#endif
#endif

#endif
