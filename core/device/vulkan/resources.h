// The Vulkan back end's buffers and compute pipelines.
#pragma once

#include "core/device/vulkan/adapters.h"

namespace dsp::vulkan {

/// A VkBuffer with its own VkDeviceMemory. `Pool` recycles these, which keeps the number of allocations
/// small.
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
