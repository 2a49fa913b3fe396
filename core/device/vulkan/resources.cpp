#include "core/device/vulkan/resources.h"

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "core/device/geometry.h"

namespace dsp::vulkan {
namespace {

std::uint32_t memory_type(VkPhysicalDevice device, std::uint32_t allowed, Space space) {
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(device, &memory);
  constexpr VkMemoryPropertyFlags visible =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  // The host reads uncached memory very slowly, so that is the second choice.
  const auto choices = space == Space::host
                           ? std::array{visible | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, visible}
                           : std::array<VkMemoryPropertyFlags, 2>{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0};
  for (const VkMemoryPropertyFlags wanted : choices) {
    for (std::uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
      if ((allowed >> type & 1) != 0 && (memory.memoryTypes[type].propertyFlags & wanted) == wanted)
        return type;
    }
  }
  fail(ErrorCode::device, "the Vulkan device has no memory that the host can reach");
}

}  // namespace

std::shared_ptr<Allocator::Allocation> Allocator::allocate(VkDeviceSize bytes, std::uint32_t type,
                                                           Space space, std::string_view action) const {
  const VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                        .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  const VkMemoryAllocateInfo request{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                     .pNext = &flags,
                                     .allocationSize = bytes,
                                     .memoryTypeIndex = type};
  auto allocation = std::make_shared<Allocation>(handle_);
  check(vkAllocateMemory(handle_, &request, nullptr, allocation->memory.address()), action);
  void* mapped = nullptr;
  if (space == Space::host)
    check(vkMapMemory(handle_, allocation->memory, 0, VK_WHOLE_SIZE, 0, &mapped), action);
  allocation->mapped = static_cast<std::byte*>(mapped);
  return allocation;
}

Allocator::Place Allocator::take(const VkMemoryRequirements& needs, Space space, std::string_view action) {
  // Pinning takes time in proportion to the size, so the host's slabs are smaller.
  const VkDeviceSize slab_bytes = space == Space::host ? 1 << 20 : 8 << 20;
  // Kernels load whole vectors and cache lines, whatever alignment the driver asks for.
  const VkDeviceSize alignment = std::max<VkDeviceSize>(needs.alignment, 256);
  const std::uint32_t type = memory_type(adapter_, needs.memoryTypeBits, space);
  if (needs.size > slab_bytes / 4) return {allocate(needs.size, type, space, action)};

  const std::scoped_lock lock(lock_);
  Slab& slab = slabs_[{type, space}];
  Place place{slab.allocation.lock(), round_up(slab.used_bytes, alignment)};
  if (!place.allocation || place.offset + needs.size > slab_bytes)
    place = {allocate(slab_bytes, type, space, action)};
  slab = {place.allocation, place.offset + needs.size};
  return place;
}

VulkanMemory::VulkanMemory(Device& device, const Adapter& adapter, VkDevice handle, Allocator& allocator,
                           Space space, std::size_t bytes)
    : Memory(device, space, bytes), buffer_(handle) {
  const std::string action = fmt::format("allocate {} MiB", divide_up(bytes, 1 << 20));
  const std::array families{adapter.compute.index, adapter.transfer.index};
  const VkBufferCreateInfo buffer{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = bytes,
      .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
               VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT,
      .sharingMode = families[0] == families[1] ? VK_SHARING_MODE_EXCLUSIVE : VK_SHARING_MODE_CONCURRENT,
      .queueFamilyIndexCount = families.size(),
      .pQueueFamilyIndices = families.data()};
  check(vkCreateBuffer(handle, &buffer, nullptr, buffer_.address()), action);

  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(handle, buffer_, &needs);
  place_ = allocator.take(needs, space, action);
  check(vkBindBufferMemory(handle, buffer_, place_.allocation->memory, place_.offset), action);

  std::byte* const mapped = space == Space::host ? place_.allocation->mapped + place_.offset : nullptr;
  const VkBufferDeviceAddressInfo which{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                        .buffer = buffer_};
  place(vkGetBufferDeviceAddress(handle, &which), mapped);
}

VulkanKernel::VulkanKernel(const Adapter& adapter, VkDevice device, const kernels::KernelInfo& kernel,
                           const kernels::GpuCode& code, std::uint32_t threads, VkPipelineCreateFlags flags)
    : LoadedKernel(kernel, threads), layout(device), pipeline(device) {
  if (code.spirv.empty()) {
    fail(ErrorCode::not_found,
         "the kernel {} was not compiled for Vulkan; build its plugin again with glslc installed, or choose "
         "another back end",
         kernel.name);
  }
  const std::string action = fmt::format("compile the kernel {}", kernel.name);
  const VkPushConstantRange arguments{VK_SHADER_STAGE_COMPUTE_BIT, 0, kernels::max_argument_bytes};
  const VkPipelineLayoutCreateInfo layout_request{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                                  .pushConstantRangeCount = 1,
                                                  .pPushConstantRanges = &arguments};
  check(vkCreatePipelineLayout(device, &layout_request, nullptr, layout.address()), action);

  Owned<VkShaderModule, vkDestroyShaderModule> module(device);
  const VkShaderModuleCreateInfo module_request{
      .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
      .codeSize = code.spirv.size(),
      .pCode = reinterpret_cast<const std::uint32_t*>(code.spirv.data())};
  check(vkCreateShaderModule(device, &module_request, nullptr, module.address()), action);

  const std::uint32_t subgroup = adapter.info.limits.subgroup;
  // The specialisation constants that portable_glsl.h declares.
  const std::array constants{threads, subgroup};
  const std::array<VkSpecializationMapEntry, 2> entries{
      {{0, 0, sizeof threads}, {1, sizeof threads, sizeof subgroup}}};
  const VkSpecializationInfo specialisation{entries.size(), entries.data(), sizeof constants,
                                            constants.data()};
  const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroup_size{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = subgroup};
  const VkComputePipelineCreateInfo request{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .flags = flags,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .pNext = adapter.chooses_subgroup ? &subgroup_size : nullptr,
                .flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module,
                .pName = "main",
                .pSpecializationInfo = &specialisation},
      .layout = layout};
  check(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &request, nullptr, pipeline.address()), action);
}

}  // namespace dsp::vulkan
