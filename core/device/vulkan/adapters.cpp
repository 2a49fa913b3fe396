#include "core/device/vulkan/adapters.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "core/base/error.h"
#include "core/device/driver.h"

namespace dsp::vulkan {
namespace {

struct Features {
  VkPhysicalDeviceVulkan13Features v13{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  VkPhysicalDeviceVulkan12Features v12{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                       .pNext = &v13};
  VkPhysicalDeviceFeatures2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, .pNext = &v12};

  auto needed() {
    return std::array{&all.features.shaderInt64, &v12.bufferDeviceAddress, &v12.scalarBlockLayout,
                      &v12.timelineSemaphore,    &v13.subgroupSizeControl, &v13.computeFullSubgroups,
                      &v13.maintenance4};
  }
};

std::optional<QueueFamily> find_family(VkPhysicalDevice device, VkQueueFlags with, VkQueueFlags without) {
  const auto families = listed<VkQueueFamilyProperties>(vkGetPhysicalDeviceQueueFamilyProperties, device);
  for (std::uint32_t index = 0; index < families.size(); ++index) {
    const VkQueueFlags flags = families[index].queueFlags;
    if ((flags & with) == with && (flags & without) == 0)
      return {{index, std::min(families[index].queueCount, 4U)}};
  }
  return std::nullopt;
}

std::size_t device_memory(VkPhysicalDevice device) {
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(device, &memory);
  std::size_t largest = 0;
  for (const VkMemoryHeap& heap : std::span(memory.memoryHeaps, memory.memoryHeapCount)) {
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0)
      largest = std::max<std::size_t>(largest, heap.size);
  }
  return largest;
}

/// The number of multiprocessors. Only NVIDIA's extension reports it; elsewhere this guesses from the device
/// type.
std::uint32_t multiprocessors(VkPhysicalDevice device, VkPhysicalDeviceType type) {
  for (const auto& extension :
       listed<VkExtensionProperties>(vkEnumerateDeviceExtensionProperties, device, nullptr)) {
    if (std::strcmp(extension.extensionName, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME) != 0) continue;
    VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
    VkPhysicalDeviceProperties2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                    .pNext = &nvidia};
    vkGetPhysicalDeviceProperties2(device, &all);
    return nvidia.shaderSMCount;
  }
  return type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 64 : 8;
}

std::optional<Adapter> examine(VkPhysicalDevice device, const VkPhysicalDeviceProperties& basic) {
  if (basic.apiVersion < VK_API_VERSION_1_3 ||
      basic.limits.maxComputeSharedMemorySize < kernels::max_shared_bytes)
    return std::nullopt;
  VkPhysicalDeviceVulkan13Properties v13{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
  VkPhysicalDeviceVulkan11Properties v11{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES,
                                         .pNext = &v13};
  VkPhysicalDeviceProperties2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &v11};
  vkGetPhysicalDeviceProperties2(device, &all);
  Features features;
  vkGetPhysicalDeviceFeatures2(device, &features.all);

  // A compute-only queue has less overhead between kernels than a graphics queue.
  auto compute = find_family(device, VK_QUEUE_COMPUTE_BIT, VK_QUEUE_GRAPHICS_BIT);
  if (!compute) compute = find_family(device, VK_QUEUE_COMPUTE_BIT, 0);
  const bool fixed_subgroups = (v13.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
  if (!compute || !fixed_subgroups ||
      (v11.subgroupSupportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) == 0 ||
      !std::ranges::all_of(features.needed(), [](const VkBool32* has) { return *has == VK_TRUE; })) {
    return std::nullopt;
  }

  const VkPhysicalDeviceLimits& limits = basic.limits;
  const bool is_software = basic.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
  const std::size_t memory = device_memory(device);
  const std::uint32_t subgroup = std::clamp(32U, v13.minSubgroupSize, v13.maxSubgroupSize);
  // Drivers compute an element's offset in 32 bits.
  const auto addressable =
      std::min<std::size_t>({v11.maxMemoryAllocationSize, v13.maxBufferSize, std::size_t{1} << 32});
  return Adapter{
      .handle = device,
      .info = {.backend = Backend::vulkan,
               .name = basic.deviceName,
               .is_software = is_software,
               .shares_addresses = false,
               .limits = {.subgroup = subgroup,
                          .group_threads = std::min(
                              {limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0],
                               std::min(v13.maxComputeWorkgroupSubgroups, 1024U) * subgroup}),
                          .groups_x = limits.maxComputeWorkGroupCount[0],
                          .groups_y = limits.maxComputeWorkGroupCount[1],
                          .shared_bytes = limits.maxComputeSharedMemorySize,
                          .busy_lanes = multiprocessors(device, basic.deviceType) * busy_lanes_per_processor,
                          .allocation_bytes = std::min(addressable, memory),
                          .memory_bytes = memory,
                          .block_bytes = is_software ? std::size_t{4} << 20 : gpu_block_bytes(memory)}},
      .compute = *compute,
      .transfer = find_family(device, VK_QUEUE_TRANSFER_BIT, VK_QUEUE_COMPUTE_BIT | VK_QUEUE_GRAPHICS_BIT)
                      .value_or(*compute),
  };
}

}  // namespace

std::vector<Adapter> find_adapters() {
  // A statement of its own, because the function pointer below is null until this call returns.
  VkInstance instance = shared_instance();
  const auto devices = listed<VkPhysicalDevice>(vkEnumeratePhysicalDevices, instance);
  std::vector<Adapter> adapters;
  for (const auto type :
       {VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
        VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU, VK_PHYSICAL_DEVICE_TYPE_OTHER, VK_PHYSICAL_DEVICE_TYPE_CPU}) {
    for (VkPhysicalDevice device : devices) {
      VkPhysicalDeviceProperties basic;
      vkGetPhysicalDeviceProperties(device, &basic);
      if (auto adapter = basic.deviceType == type ? examine(device, basic) : std::nullopt) {
        adapter->info.index = static_cast<int>(adapters.size());
        adapters.push_back(*adapter);
      }
    }
  }
  if (adapters.empty()) {
    fail(ErrorCode::not_found,
         "none of the {} Vulkan devices offers Vulkan 1.3 with subgroup shuffles and 32 KiB of shared "
         "memory; install a newer driver, or mesa-vulkan-drivers",
         devices.size());
  }
  return adapters;
}

std::shared_ptr<VkDevice_T> open_adapter(const Adapter& adapter) {
  const std::vector priorities(std::max(adapter.compute.queues, adapter.transfer.queues), 0.5F);
  std::vector<VkDeviceQueueCreateInfo> queues;
  for (const QueueFamily& family : {adapter.compute, adapter.transfer}) {
    if (!queues.empty() && family.index == adapter.compute.index) break;
    queues.push_back({.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                      .queueFamilyIndex = family.index,
                      .queueCount = family.queues,
                      .pQueuePriorities = priorities.data()});
  }
  Features features;
  for (VkBool32* feature : features.needed()) *feature = VK_TRUE;
  const VkDeviceCreateInfo request{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                   .pNext = &features.all,
                                   .queueCreateInfoCount = static_cast<std::uint32_t>(queues.size()),
                                   .pQueueCreateInfos = queues.data()};
  VkDevice device = VK_NULL_HANDLE;
  check(vkCreateDevice(adapter.handle, &request, nullptr, &device), "open the device");
  return {device, [](VkDevice opened) { vkDestroyDevice(opened, nullptr); }};
}

}  // namespace dsp::vulkan
