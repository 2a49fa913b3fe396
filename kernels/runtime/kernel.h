// What the host knows of a kernel: its name, its CPU function and its compiled GPU code.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace dsp::kernels {

/// The part of a grid that one call of a CPU kernel covers.
struct Tile {
  std::uint32_t first_row, end_row, first_column, end_column;
};

/// Floats in the widest vector that a CPU kernel uses. Tiles start at columns that are multiples of it.
inline constexpr std::uint32_t widest_vector = 16;

/// Arguments are passed as push constants, and Vulkan guarantees only this much room for them.
inline constexpr std::size_t max_argument_bytes = 128;

/// The most shared memory that a group of any kernel uses.
inline constexpr std::size_t max_shared_bytes = 32768;

struct GpuCode {
  /// The size class that it was built for, which the source sees as VARIANT. 0 is the general one.
  std::uint32_t variant;
  /// Empty where the back end is not built.
  std::span<const std::byte> cuda, spirv, hip;
};

struct KernelInfo {
  std::string_view name;
  /// The GPU threads per group that the kernel is written for; 0 leaves it to the device.
  std::uint32_t group;
  void (*on_cpu)(const void* arguments, const Tile& tile);
  /// Its variants, embedded at build time.
  std::span<const GpuCode> (*on_gpu)();
};

template <class Arguments>
struct Kernel : KernelInfo {};

/// Every kernel of this project.
std::span<const KernelInfo> all_kernels();

}  // namespace dsp::kernels
