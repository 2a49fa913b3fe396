// What each back end offers to `backends.cpp`.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "core/device/device.h"

namespace dsp {

struct Driver {
  /// The usable devices, best first. Throws, with the reason and the remedy, if there is none.
  std::vector<DeviceInfo> (*list)();
  std::shared_ptr<Device> (*open)(const DeviceInfo& info, int threads);
};

/// The threads that keep one of a GPU's multiprocessors busy, in kernels with many registers.
inline constexpr std::uint32_t busy_lanes_per_processor = 640;

/// Large enough to hide the cost of launches, and small enough for a chain's blocks to fit a small card.
constexpr std::size_t gpu_block_bytes(std::size_t memory_bytes) {
  return std::min(std::size_t{24} << 20, memory_bytes / 128);
}

/// Only those that are built are defined.
extern const Driver cpu_driver, cuda_driver, vulkan_driver;

}  // namespace dsp
