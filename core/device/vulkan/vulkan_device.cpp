// The Vulkan back end. A batch is a command buffer, which signals the stream's timeline semaphore with its
// timeline value.
#include <chrono>
#include <deque>

#include "core/device/barrier_tracker.h"
#include "core/device/driver.h"
#include "core/device/stream.h"
#include "core/device/vulkan/resources.h"

namespace dsp::vulkan {
namespace {

template <class T>
VkBuffer buffer_of(const Buffer<T>& buffer) {
  return static_cast<const VulkanMemory&>(*buffer.memory()).buffer();
}

class VulkanStream final : public Stream {
 public:
  VulkanStream(Device& device, VkDevice handle, StreamRole role, std::uint32_t family, std::uint32_t queue)
      : Stream(device, role == StreamRole::compute), handle_(handle), pool_(handle), timeline_(handle) {
    vkGetDeviceQueue(handle_, family, queue, &queue_);
    const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                       .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                       .queueFamilyIndex = family};
    check(vkCreateCommandPool(handle_, &pool, nullptr, pool_.address()), "create a stream");
    const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                         .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo semaphore{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type};
    check(vkCreateSemaphore(handle_, &semaphore, nullptr, timeline_.address()), "create a stream");
  }

 private:
  struct Batch {
    VkCommandBuffer commands;
    std::uint64_t timeline_value;
  };

  /// The pipeline stage and the memory accesses of one kind of command.
  struct Scope {
    VkPipelineStageFlags stage;
    VkAccessFlags reads, writes;
  };
  static constexpr Scope copying{VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT,
                                 VK_ACCESS_TRANSFER_WRITE_BIT};
  static constexpr Scope computing{VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT,
                                   VK_ACCESS_SHADER_WRITE_BIT};
  static constexpr Scope looking{VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT, 0};

  /// Barriers are transitive, so each names only the kind of command just before it. A wider scope would
  /// flush more caches.
  void barrier(const Scope& next) {
    const VkMemoryBarrier memory{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                 .srcAccessMask = last_.writes,
                                 .dstAccessMask = next.reads | next.writes};
    vkCmdPipelineBarrier(open_, last_.stage, next.stage, 0, 1, &memory, 0, nullptr, 0, nullptr);
  }

  /// Returns the open command buffer, after recording a barrier if one is needed. A command without `uses`
  /// runs after all earlier ones; a launch runs only after those that conflict with its `uses`.
  VkCommandBuffer next_command(const Scope& scope, std::span<const Use> uses = {}) {
    if (open_ == VK_NULL_HANDLE) {
      VkCommandBuffer commands = VK_NULL_HANDLE;
      if (!submitted_.empty() && is_done(submitted_.front().timeline_value)) {
        commands = submitted_.front().commands;
        submitted_.pop_front();
      } else {
        const VkCommandBufferAllocateInfo request{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                  .commandPool = pool_,
                                                  .commandBufferCount = 1};
        check(vkAllocateCommandBuffers(handle_, &request, &commands), "record commands");
      }
      const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                           .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
      check(vkBeginCommandBuffer(commands, &begin), "record commands");
      open_ = commands;
      barriers_.forget();
    }
    if (barriers_.needs_barrier(uses)) barrier(scope);
    last_ = scope;
    return open_;
  }

  void enqueue_copy(const Bytes& from, const Bytes& to) override {
    const VkBufferCopy region{from.offset_bytes(), to.offset_bytes(), from.size()};
    vkCmdCopyBuffer(next_command(copying), buffer_of(from), buffer_of(to), 1, &region);
  }

  void enqueue_fill(const Buffer<std::uint32_t>& to, std::uint32_t word) override {
    vkCmdFillBuffer(next_command(copying), buffer_of(to), to.offset_bytes(), to.bytes(), word);
  }

  void enqueue_launch(const LoadedKernel& loaded, std::span<const std::byte> arguments, const Grid& grid,
                      std::span<const Use> uses) override {
    const auto& kernel = static_cast<const VulkanKernel&>(loaded);
    const GpuLaunch size = gpu_launch(grid, kernel.group, device().limits());
    VkCommandBuffer commands = next_command(computing, uses);
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel.pipeline);
    vkCmdPushConstants(commands, kernel.layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, arguments.size(),
                       arguments.data());
    vkCmdDispatch(commands, size.groups_x, size.groups_y, 1);
  }

  void enqueue_wait(Stream& other, std::uint64_t timeline_value) override {
    awaited_.push_back(static_cast<VulkanStream&>(other).timeline_);
    awaited_values_.push_back(timeline_value);
  }

  void submit(std::uint64_t timeline_value) override {
    // An earlier submission of this batch failed, so the results that others wait for will never come.
    if (open_ == VK_NULL_HANDLE) check(VK_ERROR_DEVICE_LOST, "submit commands");
    barrier(looking);
    VkCommandBuffer commands = std::exchange(open_, VK_NULL_HANDLE);
    check(vkEndCommandBuffer(commands), "record commands");

    const auto waits = static_cast<std::uint32_t>(awaited_.size());
    const std::vector<VkPipelineStageFlags> stages(waits, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
    const VkTimelineSemaphoreSubmitInfo timeline_values{
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .waitSemaphoreValueCount = waits,
        .pWaitSemaphoreValues = awaited_values_.data(),
        .signalSemaphoreValueCount = 1,
        .pSignalSemaphoreValues = &timeline_value};
    const VkSubmitInfo batch{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                             .pNext = &timeline_values,
                             .waitSemaphoreCount = waits,
                             .pWaitSemaphores = awaited_.data(),
                             .pWaitDstStageMask = stages.data(),
                             .commandBufferCount = 1,
                             .pCommandBuffers = &commands,
                             .signalSemaphoreCount = 1,
                             .pSignalSemaphores = timeline_.address()};
    check(vkQueueSubmit(queue_, 1, &batch, VK_NULL_HANDLE), "submit commands");
    submitted_.push_back({commands, timeline_value});
    awaited_.clear();
    awaited_values_.clear();
  }

  bool is_done(std::uint64_t timeline_value) override {
    std::uint64_t reached = 0;
    check(vkGetSemaphoreCounterValue(handle_, timeline_, &reached), "finish its work");
    return reached >= timeline_value;
  }

  void await(std::uint64_t timeline_value) override {
    // Spins for 1 ms first: the driver's wait sleeps, and waking takes longer than processing a live block. A
    // software device needs the core itself, so there the host does not spin.
    if (!device().info().is_software) {
      const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(1);
      while (std::chrono::steady_clock::now() < deadline) {
        if (is_done(timeline_value)) return;
      }
    }
    const VkSemaphoreWaitInfo wait{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                   .semaphoreCount = 1,
                                   .pSemaphores = timeline_.address(),
                                   .pValues = &timeline_value};
    check(vkWaitSemaphores(handle_, &wait, UINT64_MAX), "finish its work");
  }

  VkDevice handle_;
  VkQueue queue_ = VK_NULL_HANDLE;
  Owned<VkCommandPool, vkDestroyCommandPool> pool_;
  Owned<VkSemaphore, vkDestroySemaphore> timeline_;
  VkCommandBuffer open_ = VK_NULL_HANDLE;
  Scope last_ = copying;
  BarrierTracker barriers_;
  std::deque<Batch> submitted_;
  std::vector<VkSemaphore> awaited_;
  std::vector<std::uint64_t> awaited_values_;
};

class VulkanDevice final : public Device {
 public:
  VulkanDevice(const Adapter& adapter, int threads)
      : Device(adapter.info, threads),
        adapter_(adapter),
        handle_(open_adapter(adapter)),
        allocator_(adapter, handle_.get()) {}

  ~VulkanDevice() override {
    vkDeviceWaitIdle(handle_.get());
    close();
  }

 private:
  // Streams can share a queue without deadlock, because a batch waits only for batches submitted before it.
  std::unique_ptr<Stream> make_stream(StreamRole role) override {
    const QueueFamily family = role == StreamRole::compute ? adapter_.compute : adapter_.transfer;
    return std::make_unique<VulkanStream>(*this, handle_.get(), role, family.index,
                                          streams_made_++ % family.queues);
  }
  std::unique_ptr<Memory> make_memory(std::size_t bytes, Space space) override {
    return std::make_unique<VulkanMemory>(*this, adapter_, handle_.get(), allocator_, space, bytes);
  }
  std::unique_ptr<LoadedKernel> make_kernel(const kernels::KernelInfo& kernel, const kernels::GpuCode& code,
                                            std::uint32_t group) override {
    return std::make_unique<VulkanKernel>(adapter_, handle_.get(), kernel, code, group);
  }

  Adapter adapter_;
  std::shared_ptr<VkDevice_T> handle_;
  Allocator allocator_;
  std::uint32_t streams_made_ = 0;
};

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices;
  for (const Adapter& adapter : find_adapters()) devices.push_back(adapter.info);
  return devices;
}

std::shared_ptr<Device> open_listed(const DeviceInfo& info, int threads) {
  return std::make_shared<VulkanDevice>(find_adapters().at(info.index), threads);
}

}  // namespace
}  // namespace dsp::vulkan

const dsp::Driver dsp::vulkan_driver{vulkan::list_devices, vulkan::open_listed};
