// The properties of a device from which kernels plan their launches.
//
// A plan is a function beside a kernel's arguments, such as `fir_plan`. From the shape of the work and these
// limits it chooses tile sizes and passes, so that no stage has to ask what kind of device it has.
#pragma once

#include <cstddef>
#include <cstdint>

namespace dsp::kernels {

struct DeviceLimits {
  /// Whether the device runs a kernel's GPU code, rather than its CPU code.
  bool is_gpu = true;
  std::uint32_t subgroup = 1;        ///< Lanes that run in step: a warp, a subgroup or a vector.
  std::uint32_t group_threads = 1;   ///< The most threads in a group.
  std::uint32_t groups_x = 1;        ///< The most groups along a grid's first dimension.
  std::uint32_t groups_y = 1;        ///< The most groups along a grid's second dimension.
  std::uint32_t shared_bytes = 0;    ///< Memory that the threads of a group share.
  std::uint32_t busy_lanes = 1;      ///< How many independent items it takes to keep the device busy.
  std::size_t allocation_bytes = 0;  ///< The largest single allocation.
  std::size_t memory_bytes = 0;
  /// The size of a block of floats at which a single stage runs fastest.
  std::size_t block_bytes = 0;
  /// The best block size for a whole chain of stages, in which each block has a fixed overhead.
  std::size_t source_bytes = block_bytes;
  /// How many further blocks the host should launch before it waits for a block's results.
  std::size_t blocks_ahead = is_gpu ? 1 : 0;
};

}  // namespace dsp::kernels
