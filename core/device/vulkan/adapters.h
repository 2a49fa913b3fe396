// Finds the Vulkan devices, and decides whether and how each can run our kernels.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/device/device.h"
#include "core/device/vulkan/api.h"

namespace dsp::vulkan {

struct QueueFamily {
  std::uint32_t index = 0, queues = 0;
};

/// What a driver reports about a device. The parts of later Vulkan versions than the device's are zero.
struct Report {
  VkPhysicalDeviceProperties v10{};
  VkPhysicalDeviceVulkan11Properties v11{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
  VkPhysicalDeviceVulkan12Properties v12{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
  VkPhysicalDeviceVulkan13Properties v13{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
  /// The names of the features that the kernels need and the device lacks.
  std::vector<std::string_view> missing_features;
  bool has_compute_queue = false;
  std::size_t memory_bytes = 0;
  /// Only NVIDIA's extension reports their number.
  std::optional<std::uint32_t> multiprocessors;
};

/// Whether a pipeline can, and therefore must, name one of several subgroup sizes.
bool chooses_subgroup(const Report& report);

/// Judges a device by its report alone, and chooses its subgroup size. The index is left at 0.
DeviceInfo assess(const Report& report);

struct Adapter {
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  DeviceInfo info;
  bool chooses_subgroup = false;
  /// Both are the same family if the device has no dedicated transfer queue.
  QueueFamily compute, transfer;
};

/// Discrete GPUs first, then other GPUs, then software, and after them all the devices that have a problem.
/// Throws, with the reason and the remedy, if there is no device at all.
std::vector<Adapter> find_adapters();

/// A logical device with the features that the kernels need, and all queues of both families.
/// `more_features` is a chain of the feature structures of `extensions`.
std::shared_ptr<VkDevice_T> open_adapter(const Adapter& adapter, std::span<const char* const> extensions = {},
                                         void* more_features = nullptr);

}  // namespace dsp::vulkan
