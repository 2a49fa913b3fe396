// Vulkan's memory and kernels.
#pragma once

#include "core/device/vulkan/adapters.h"

namespace dsp::vulkan {

/// A buffer with an allocation of its own. Pools keep their number small.
class VulkanMemory final : public Memory {
 public:
  VulkanMemory(Device& device, const Adapter& adapter, VkDevice handle, Space space, std::size_t bytes);
  [[nodiscard]] VkBuffer buffer() const { return buffer_; }

 private:
  Owned<VkDeviceMemory, vkFreeMemory> memory_;
  Owned<VkBuffer, vkDestroyBuffer> buffer_;
};

struct VulkanKernel final : LoadedKernel {
  VulkanKernel(VkDevice device, const kernels::KernelInfo& kernel, const kernels::GpuCode& code,
               std::uint32_t threads, std::uint32_t subgroup);

  Owned<VkPipelineLayout, vkDestroyPipelineLayout> layout;
  Owned<VkPipeline, vkDestroyPipeline> pipeline;
};

}  // namespace dsp::vulkan
