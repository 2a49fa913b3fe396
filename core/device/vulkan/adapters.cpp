#include "core/device/vulkan/adapters.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "core/base/error.h"
#include "core/device/driver.h"
#include "kernels/runtime/flat.h"

namespace dsp::vulkan {
namespace {

constexpr std::uint32_t intel_vendor = 0x8086;
/// The range of subgroup sizes for which the kernels are written, and their largest workgroup.
constexpr std::uint32_t fewest_lanes = 4, most_lanes = 64, largest_group = kernels::flat_group;

struct Features {
  VkPhysicalDeviceVulkan13Features v13{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  VkPhysicalDeviceVulkan12Features v12{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                       .pNext = &v13};
  VkPhysicalDeviceFeatures2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, .pNext = &v12};

  auto needed() {
    return std::to_array<std::pair<std::string_view, VkBool32*>>({
        {"shaderInt64", &all.features.shaderInt64},
        {"bufferDeviceAddress", &v12.bufferDeviceAddress},
        {"scalarBlockLayout", &v12.scalarBlockLayout},
        {"timelineSemaphore", &v12.timelineSemaphore},
        {"subgroupSizeControl", &v13.subgroupSizeControl},
        {"computeFullSubgroups", &v13.computeFullSubgroups},
        {"maintenance4", &v13.maintenance4},
    });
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

std::optional<std::uint32_t> multiprocessors(VkPhysicalDevice device) {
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
  return std::nullopt;
}

Report report_of(VkPhysicalDevice device) {
  Report report{.has_compute_queue = find_family(device, VK_QUEUE_COMPUTE_BIT, 0).has_value(),
                .memory_bytes = device_memory(device)};
  vkGetPhysicalDeviceProperties(device, &report.v10);
  if (report.v10.apiVersion < VK_API_VERSION_1_2) return report;
  const bool is_current = report.v10.apiVersion >= VK_API_VERSION_1_3;
  VkPhysicalDeviceProperties2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                  .pNext = &report.v11};
  report.v11.pNext = &report.v12;
  report.v12.pNext = is_current ? &report.v13 : nullptr;
  vkGetPhysicalDeviceProperties2(device, &all);
  report.v11.pNext = report.v12.pNext = nullptr;
  if (!is_current) return report;

  Features features;
  vkGetPhysicalDeviceFeatures2(device, &features.all);
  for (const auto& [name, has] : features.needed()) {
    if (*has != VK_TRUE) report.missing_features.push_back(name);
  }
  report.multiprocessors = multiprocessors(device);
  return report;
}

/// `maxComputeWorkgroupSubgroups` binds only a pipeline that names its subgroup size.
std::uint32_t group_threads(const Report& report, std::uint32_t subgroup) {
  const VkPhysicalDeviceLimits& limits = report.v10.limits;
  const std::uint32_t threads =
      std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]);
  if (!chooses_subgroup(report)) return threads;
  return std::min(threads, std::min(report.v13.maxComputeWorkgroupSubgroups, threads) * subgroup);
}

/// The kernels are tuned for 32 lanes. But on Intel's GPUs a subgroup has 4 KiB of registers whatever its
/// size, which at 32 lanes is far too few for each, so there the smallest size is best.
std::uint32_t subgroup_size(const Report& report) {
  if (!chooses_subgroup(report)) return report.v11.subgroupSize;
  const std::uint32_t wanted = report.v10.vendorID == intel_vendor ? fewest_lanes : 32;
  std::uint32_t size = std::clamp(wanted, report.v13.minSubgroupSize, report.v13.maxSubgroupSize);
  while (size < report.v13.maxSubgroupSize && group_threads(report, size) < largest_group) size *= 2;
  return size;
}

std::string problem_of(const Report& report, const DeviceLimits& limits) {
  if (const std::uint32_t version = report.v10.apiVersion; version < VK_API_VERSION_1_3) {
    return fmt::format(
        "its driver offers Vulkan {}.{}, and 1.3 is needed; install a newer driver, or choose another device",
        VK_API_VERSION_MAJOR(version), VK_API_VERSION_MINOR(version));
  }
  std::vector<std::string> lacks(report.missing_features.begin(), report.missing_features.end());
  if (!report.has_compute_queue) lacks.emplace_back("a compute queue");
  if ((report.v11.subgroupSupportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) == 0)
    lacks.emplace_back("subgroup shuffles");
  if (report.v12.shaderSignedZeroInfNanPreserveFloat32 != VK_TRUE)
    lacks.emplace_back("exact infinities and NaNs (shaderSignedZeroInfNanPreserveFloat32)");
  if (limits.subgroup < fewest_lanes || limits.subgroup > most_lanes) {
    lacks.push_back(
        fmt::format("subgroups of {} to {} lanes (it has {})", fewest_lanes, most_lanes, limits.subgroup));
  }
  if (limits.group_threads < largest_group)
    lacks.push_back(fmt::format("workgroups of {} threads (it has {})", largest_group, limits.group_threads));
  if (limits.shared_bytes < kernels::max_shared_bytes) {
    lacks.push_back(fmt::format("{} KiB of shared memory (it has {})", kernels::max_shared_bytes / 1024,
                                limits.shared_bytes / 1024));
  }
  if (lacks.empty()) return {};
  return fmt::format("it lacks {}; try a newer driver, or choose another device", fmt::join(lacks, ", and "));
}

Adapter examine(VkPhysicalDevice device, const Report& report) {
  // A compute-only queue has less overhead between kernels than a graphics queue.
  const QueueFamily compute =
      find_family(device, VK_QUEUE_COMPUTE_BIT, VK_QUEUE_GRAPHICS_BIT)
          .value_or(find_family(device, VK_QUEUE_COMPUTE_BIT, 0).value_or(QueueFamily{}));
  return {
      .handle = device,
      .info = assess(report),
      .chooses_subgroup = chooses_subgroup(report),
      .compute = compute,
      .transfer = find_family(device, VK_QUEUE_TRANSFER_BIT, VK_QUEUE_COMPUTE_BIT | VK_QUEUE_GRAPHICS_BIT)
                      .value_or(compute),
  };
}

}  // namespace

bool chooses_subgroup(const Report& report) {
  return (report.v13.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0 &&
         report.v13.minSubgroupSize < report.v13.maxSubgroupSize;
}

DeviceInfo assess(const Report& report) {
  const VkPhysicalDeviceLimits& limits = report.v10.limits;
  const bool is_software = report.v10.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
  const std::size_t memory = report.memory_bytes;
  const std::uint32_t subgroup = subgroup_size(report);
  const std::uint32_t processors =
      report.multiprocessors.value_or(report.v10.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 64 : 8);
  // Drivers compute an element's offset in 32 bits.
  const auto addressable = std::min<std::size_t>(
      {report.v11.maxMemoryAllocationSize, report.v13.maxBufferSize, std::size_t{1} << 32});
  DeviceInfo info{.backend = Backend::vulkan,
                  .name = report.v10.deviceName,
                  .driver = report.v10.apiVersion >= VK_API_VERSION_1_2
                                ? fmt::format("{} {}", +report.v12.driverName, +report.v12.driverInfo)
                                : fmt::format("version {:#x}", report.v10.driverVersion),
                  .is_software = is_software,
                  .is_known = report.v12.driverID == VK_DRIVER_ID_NVIDIA_PROPRIETARY ||
                              report.v12.driverID == VK_DRIVER_ID_MESA_LLVMPIPE,
                  .shares_addresses = false,
                  .limits = {.subgroup = subgroup,
                             .group_threads = group_threads(report, subgroup),
                             .groups_x = limits.maxComputeWorkGroupCount[0],
                             .groups_y = limits.maxComputeWorkGroupCount[1],
                             .shared_bytes = limits.maxComputeSharedMemorySize,
                             .busy_lanes = processors * busy_lanes_per_processor,
                             .allocation_bytes = std::min(addressable, memory),
                             .memory_bytes = memory,
                             .block_bytes = is_software ? std::size_t{4} << 20 : gpu_block_bytes(memory)}};
  info.problem = problem_of(report, info.limits);
  return info;
}

std::vector<Adapter> find_adapters() {
  // A statement of its own, because the function pointer below is null until this call returns.
  VkInstance instance = shared_instance();
  const auto devices = listed<VkPhysicalDevice>(vkEnumeratePhysicalDevices, instance);
  if (devices.empty())
    fail(ErrorCode::not_found, "no Vulkan driver found a device; install your GPU's, or mesa-vulkan-drivers");
  std::vector<Report> reports(devices.size());
  std::ranges::transform(devices, reports.begin(), report_of);
  std::vector<Adapter> adapters;
  for (const auto type :
       {VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
        VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU, VK_PHYSICAL_DEVICE_TYPE_OTHER, VK_PHYSICAL_DEVICE_TYPE_CPU}) {
    for (std::size_t place = 0; place < devices.size(); ++place) {
      if (reports[place].v10.deviceType == type) adapters.push_back(examine(devices[place], reports[place]));
    }
  }
  std::ranges::stable_partition(adapters, [](const Adapter& one) { return one.info.problem.empty(); });
  for (int index = 0; Adapter & adapter : adapters) adapter.info.index = index++;
  return adapters;
}

std::shared_ptr<VkDevice_T> open_adapter(const Adapter& adapter, std::span<const char* const> extensions,
                                         void* more_features) {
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
  for (const auto& [name, feature] : features.needed()) *feature = VK_TRUE;
  features.v13.pNext = more_features;
  const VkDeviceCreateInfo request{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                   .pNext = &features.all,
                                   .queueCreateInfoCount = static_cast<std::uint32_t>(queues.size()),
                                   .pQueueCreateInfos = queues.data(),
                                   .enabledExtensionCount = static_cast<std::uint32_t>(extensions.size()),
                                   .ppEnabledExtensionNames = extensions.data()};
  VkDevice device = VK_NULL_HANDLE;
  check(vkCreateDevice(adapter.handle, &request, nullptr, &device), "open the device");
  return {device, [](VkDevice opened) { vkDestroyDevice(opened, nullptr); }};
}

}  // namespace dsp::vulkan
