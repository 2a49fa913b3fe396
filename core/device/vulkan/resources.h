// The Vulkan back end's buffers and compute pipelines.
#pragma once

#include <map>
#include <mutex>

#include "core/device/vulkan/adapters.h"

namespace dsp::vulkan {

/// Hands out device memory. A call of vkAllocateMemory is slow, and every op has several buffers of a few
/// bytes. So small buffers are cut from a shared slab, which is freed with the last of them. Thread-safe.
class Allocator {
 public:
  struct Allocation {
    explicit Allocation(VkDevice device) : memory(device) {}
    Owned<VkDeviceMemory, vkFreeMemory> memory;
    /// Null unless it is in `Space::host`.
    std::byte* mapped = nullptr;
  };
  struct Place {
    std::shared_ptr<Allocation> allocation;
    VkDeviceSize offset = 0;
  };

  Allocator(const Adapter& adapter, VkDevice handle) : adapter_(adapter.handle), handle_(handle) {}
  Place take(const VkMemoryRequirements& needs, Space space, std::string_view action);

 private:
  struct Slab {
    std::weak_ptr<Allocation> allocation;
    VkDeviceSize used_bytes = 0;
  };

  [[nodiscard]] std::shared_ptr<Allocation> allocate(VkDeviceSize bytes, std::uint32_t type, Space space,
                                                     std::string_view action) const;

  VkPhysicalDevice adapter_;
  VkDevice handle_;
  std::mutex lock_;
  /// The latest slab of each memory type and space.
  std::map<std::pair<std::uint32_t, Space>, Slab> slabs_;
};

class VulkanMemory final : public Memory {
 public:
  VulkanMemory(Device& device, const Adapter& adapter, VkDevice handle, Allocator& allocator, Space space,
               std::size_t bytes);
  [[nodiscard]] VkBuffer buffer() const { return buffer_; }

 private:
  Allocator::Place place_;
  Owned<VkBuffer, vkDestroyBuffer> buffer_;
};

struct VulkanKernel final : LoadedKernel {
  VulkanKernel(const Adapter& adapter, VkDevice device, const kernels::KernelInfo& kernel,
               const kernels::GpuCode& code, std::uint32_t threads, VkPipelineCreateFlags flags = 0);

  Owned<VkPipelineLayout, vkDestroyPipelineLayout> layout;
  Owned<VkPipeline, vkDestroyPipeline> pipeline;
};

}  // namespace dsp::vulkan
