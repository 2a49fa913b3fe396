// compile-kernels [LANES [KERNEL...]]: compiles each variant of every kernel, or of those named, for the
// first Vulkan device, and runs none. It prints a line of JSON for the device, and one for each variant with
// the CPU time, the subgroup size and the statistics of the driver's compiler. LANES, unless 0, overrides our
// choice of subgroup size.
#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/device/geometry.h"
#include "core/device/vulkan/resources.h"

namespace dsp::vulkan {
namespace {

/// The subgroup size for which the driver has compiled. A compute pipeline has one executable.
std::uint32_t lanes_of(VkDevice device, VkPipeline pipeline) {
  const VkPipelineInfoKHR which{.sType = VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR, .pipeline = pipeline};
  VkPipelineExecutablePropertiesKHR executable{.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_PROPERTIES_KHR};
  std::uint32_t count = 1;
  check(vkGetPipelineExecutablePropertiesKHR(device, &which, &count, &executable), "describe a kernel");
  return executable.subgroupSize;
}

/// The driver's whole-number statistics, by name.
nlohmann::json statistics_of(VkDevice device, VkPipeline pipeline) {
  const VkPipelineExecutableInfoKHR executable{.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR,
                                               .pipeline = pipeline};
  std::uint32_t count = 0;
  check(vkGetPipelineExecutableStatisticsKHR(device, &executable, &count, nullptr), "count statistics");
  std::vector<VkPipelineExecutableStatisticKHR> all(
      count, {.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR});
  check(vkGetPipelineExecutableStatisticsKHR(device, &executable, &count, all.data()), "read statistics");
  nlohmann::json named;
  for (const auto& one : all) {
    if (one.format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR) named[+one.name] = one.value.u64;
  }
  return named;
}

void compile_kernels(std::uint32_t lanes, std::span<char*> names) {
  Adapter adapter = find_adapters().front();
  DeviceInfo& info = adapter.info;
  if (!info.problem.empty()) fail(ErrorCode::device, "{} is not usable: {}", info.name, info.problem);
  if (lanes != 0) info.limits.subgroup = lanes;
  const nlohmann::json about{{"device", info.name}, {"driver", info.driver}, {"lanes", info.limits.subgroup}};
  fmt::print("{}\n", about.dump());

  VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR feature{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR,
      .pipelineExecutableInfo = VK_TRUE};
  const auto device =
      open_adapter(adapter, std::array{VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME}, &feature);
  for (const kernels::KernelInfo& kernel : kernels::all_kernels()) {
    if (!names.empty() && std::ranges::find(names, kernel.name) == names.end()) continue;
    for (const kernels::GpuCode& code : kernel.on_gpu()) {
      const std::clock_t start = std::clock();
      const VulkanKernel compiled(adapter, device.get(), kernel, code,
                                  kernel.group != 0 ? kernel.group : group_size(info.limits),
                                  VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR);
      const nlohmann::json line{{"kernel", kernel.name},
                                {"variant", code.variant},
                                {"seconds", static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC},
                                {"lanes", lanes_of(device.get(), compiled.pipeline)},
                                {"statistics", statistics_of(device.get(), compiled.pipeline)}};
      fmt::print("{}\n", line.dump());
      std::fflush(stdout);
    }
  }
}

}  // namespace
}  // namespace dsp::vulkan

int main(int count, char** words) {
  try {
    const std::span arguments(words + 1, count - 1);
    dsp::vulkan::compile_kernels(arguments.empty() ? 0 : std::stoul(arguments[0]),
                                 arguments.subspan(arguments.empty() ? 0 : 1));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "compile-kernels: %s\n", error.what());
    return 1;
  }
  return 0;
}
