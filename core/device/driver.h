// The entry points of a back end, which `backends.cpp` calls.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "core/device/device.h"

namespace dsp {

struct Driver {
  /// Its devices, each at the place of its index. Throws, with the reason and the remedy, if there is none:
  /// `not_found` if the machine lacks the driver or the hardware, and another code if the driver fails.
  std::vector<DeviceInfo> (*list)();
  std::shared_ptr<Device> (*open)(const DeviceInfo& info, int threads);
};

/// How many threads keep one multiprocessor of a GPU busy, for kernels that use many registers.
inline constexpr std::uint32_t busy_lanes_per_processor = 640;

/// The preferred block size on a GPU: large enough to hide the cost of launches, and small enough that the
/// blocks of a whole chain fit a small card.
constexpr std::size_t gpu_block_bytes(std::size_t memory_bytes) {
  return std::min(std::size_t{24} << 20, memory_bytes / 128);
}

/// Only the back ends in this build are defined.
extern const Driver cpu_driver, cuda_driver, vulkan_driver, hip_driver;

}  // namespace dsp
