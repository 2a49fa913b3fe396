// The few words in which CUDA, GLSL and host C++ differ.
//
// A .k file includes this and compiles as all three. The host sees the constants and the argument struct
// between DSP_ARGUMENTS and DSP_KERNEL; a GPU also sees the part under DEVICE_CODE, where `a` is the struct.
// A header puts what all three see between DSP_SHARED and DSP_SHARED_END.
//
//   FloatsIn, FloatsOut, WordsIn, WordsOut   slices of buffers; BytesIn and BytesOut are indexed by words
//   get, put, sub, atomic_add                all access to a slice, so that `checked_kernels` can check it
//   SHARED, SHARED_GET, SHARED_PUT           the same for memory that a group shares
//   SUBGROUP, LANE, subgroup_sum, ...              a warp or subgroup. Its size is 4 to 64: assume none.
#ifndef DSP_KERNELS_PORTABLE_H
#define DSP_KERNELS_PORTABLE_H

#if defined(__CUDACC__)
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
/// Returns the value from before.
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

// For a kernel that needs its loads under way together. Unless told how many groups share a multiprocessor,
// CUDA's assembler saves registers by moving each load down to its use.
#ifndef LOADING_MAIN
#define LOADING_MAIN(Arguments, group, resident) MAIN(Arguments)
#endif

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
