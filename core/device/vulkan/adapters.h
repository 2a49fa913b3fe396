// Finds the Vulkan devices that can run our kernels.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/device/device.h"
#include "core/device/vulkan/api.h"

namespace dsp::vulkan {

struct QueueFamily {
  std::uint32_t index = 0, queues = 0;
};

struct Adapter {
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  DeviceInfo info;
  /// Both are the same family if the device has no dedicated transfer queue.
  QueueFamily compute, transfer;
};

/// Discrete GPUs first and software last. Throws, with the reason and the remedy, if there is none.
std::vector<Adapter> find_adapters();

/// A logical device with the features that the kernels need, and all queues of both families.
std::shared_ptr<VkDevice_T> open_adapter(const Adapter& adapter);

}  // namespace dsp::vulkan
