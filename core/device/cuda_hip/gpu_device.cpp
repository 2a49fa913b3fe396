// The memory, kernels and streams of a GPU, through CUDA or HIP.
#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "core/base/error.h"
#include "core/device/cuda_hip/runtime.h"
#include "core/device/stream.h"

namespace dsp::cuda_hip {
namespace {

/// Makes a GPU current on this thread for its lifetime, and then restores the previous one.
class Current {
 public:
  explicit Current(const Gpu& gpu) : gpu_(gpu), entered_(gpu.enter()) {}
  ~Current() { gpu_.leave(entered_); }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;

 private:
  const Gpu& gpu_;
  int entered_;
};

/// A handle whose deleter makes the handle's GPU current first.
using Owned = std::unique_ptr<void, std::function<void(Handle)>>;

Owned own(const Gpu& gpu, Handle handle, Status (*release)(Handle)) {
  return {handle, [&gpu, release](Handle owned) {
            const Current current(gpu);
            release(owned);
          }};
}

template <class T>
void* address_of(const Buffer<T>& buffer) {
  return reinterpret_cast<void*>(buffer.memory()->address() + buffer.offset_bytes());
}

class GpuMemory final : public Memory {
 public:
  GpuMemory(Device& device, const Gpu& gpu, Space space, std::size_t bytes) : Memory(device, space, bytes) {
    const Runtime& runtime = gpu.runtime;
    const Current current(gpu);
    const bool is_pinned = space == Space::host;
    void* data = nullptr;
    runtime.check(
        is_pinned ? runtime.allocate_pinned(&data, bytes, mapped_memory) : runtime.allocate(&data, bytes),
        fmt::format("allocate {} MiB", divide_up(bytes, 1 << 20)));
    data_ = own(gpu, data, is_pinned ? runtime.release_pinned : runtime.release);
    // With unified addressing, kernels find pinned memory at the host's address.
    place(reinterpret_cast<std::uintptr_t>(data), is_pinned ? data : nullptr);
  }

 private:
  Owned data_;
};

struct GpuKernel final : LoadedKernel {
  GpuKernel(const Gpu& gpu, const kernels::KernelInfo& kernel, std::span<const std::byte> code,
            std::uint32_t threads)
      : LoadedKernel(kernel, threads), image(code.begin(), code.end()) {
    const Runtime& runtime = gpu.runtime;
    const Current current(gpu);
    const std::string action = fmt::format("load the kernel {}", kernel.name);
    Handle loaded = nullptr;
    runtime.check(runtime.load_module(&loaded, image.data()), action);
    module = own(gpu, loaded, runtime.unload_module);
    runtime.check(runtime.find_function(&function, loaded, "run"), action);
    awaits_turn = gpu.awaits_turn(function);
  }

  /// A copy, because ROCm 5 and 6 open the file from which code is mapped. That fails if its path has a
  /// space, or if an upgrade has replaced it.
  std::vector<std::byte> image;
  Owned module;
  Handle function = nullptr;
  bool awaits_turn = false;
};

/// Commands go to the runtime at once. A batch is the commands between two of its events.
class GpuStream final : public Stream {
 public:
  GpuStream(Device& device, const Gpu& gpu, StreamRole role, std::optional<Handle> adopted = {})
      : Stream(device, role == StreamRole::compute), gpu_(gpu), stream_(adopted.value_or(nullptr)) {
    const Current current(gpu_);
    if (!adopted) {
      runtime_.check(runtime_.create_stream(&stream_, non_blocking_stream), "create a stream");
      created_ = own(gpu_, stream_, runtime_.destroy_stream);
    }
    for (auto& slot : events_) {
      Handle event = nullptr;
      runtime_.check(runtime_.create_event(&event, untimed_event), "create an event");
      slot = own(gpu_, event, runtime_.destroy_event);
    }
  }

  [[nodiscard]] void* handle() const override { return stream_; }

 private:
  /// Events are reused in a ring. A reused event marks a later batch, so waiting for it also covers the
  /// earlier batch.
  [[nodiscard]] Handle event_of(std::uint64_t timeline_value) const {
    return events_[timeline_value % events_.size()].get();
  }

  /// Whether the kernel may start before the previous one ends. Workgroups that start early crowd onto the
  /// first free multiprocessors, and a grid of a few long workgroups never recovers from that imbalance.
  [[nodiscard]] bool may_start_early(const Grid& grid) const {
    constexpr std::size_t long_cost = 4096, many_waves = 4;
    return grid.worker != Grid::Worker::thread || grid.cost < long_cost ||
           grid.rows * grid.columns > many_waves * device().limits().busy_lanes;
  }

  void enqueue_copy(const Bytes& from, const Bytes& to) override {
    const Current current(gpu_);
    runtime_.check(gpu_.copy(address_of(to), address_of(from), from.size(), stream_), "copy");
  }

  void enqueue_fill(const Buffer<std::uint32_t>& to, std::uint32_t word) override {
    const Current current(gpu_);
    runtime_.check(runtime_.fill(address_of(to), word, to.size(), stream_), "fill a buffer");
  }

  void enqueue_launch(const LoadedKernel& loaded, std::span<const std::byte> arguments, const Grid& grid,
                      std::span<const Use> /*uses*/) override {
    const auto& kernel = static_cast<const GpuKernel&>(loaded);
    void* parameter = const_cast<std::byte*>(arguments.data());
    const Current current(gpu_);
    const Status status = gpu_.launch({.function = kernel.function,
                                       .stream = stream_,
                                       .size = gpu_launch(grid, kernel.group, device().limits()),
                                       .group = kernel.group,
                                       .parameters = &parameter,
                                       .starts_early = kernel.awaits_turn && may_start_early(grid)});
    if (status != success) runtime_.check(status, fmt::format("launch the kernel {}", kernel.info.name));
  }

  void enqueue_wait(Stream& other, std::uint64_t timeline_value) override {
    const Current current(gpu_);
    runtime_.check(runtime_.follow_event(stream_, static_cast<GpuStream&>(other).event_of(timeline_value), 0),
                   "join two streams");
  }

  void submit(std::uint64_t timeline_value) override {
    const Current current(gpu_);
    runtime_.check(runtime_.record_event(event_of(timeline_value), stream_), "record an event");
  }

  bool is_done(std::uint64_t timeline_value) override {
    const Current current(gpu_);
    const Status status = runtime_.query_event(event_of(timeline_value));
    if (status != not_ready) runtime_.check(status, "finish its work");
    return status == success;
  }

  void await(std::uint64_t timeline_value) override {
    const Current current(gpu_);
    runtime_.check(runtime_.await_event(event_of(timeline_value)), "finish its work");
  }

  const Gpu& gpu_;
  const Runtime& runtime_ = gpu_.runtime;
  Handle stream_;
  Owned created_;
  std::array<Owned, 2 * batches_in_flight> events_;
};

class GpuDevice final : public Device {
 public:
  GpuDevice(std::unique_ptr<const Gpu> gpu, const DeviceInfo& info, int threads)
      : Device(info, threads), gpu_(std::move(gpu)) {}
  ~GpuDevice() override { close(); }

 private:
  std::unique_ptr<Stream> make_stream(StreamRole role) override {
    return std::make_unique<GpuStream>(*this, *gpu_, role);
  }

  std::unique_ptr<Stream> wrap_stream(void* handle) override {
    const Current current(*gpu_);
    if (!gpu_->owns(handle)) {
      fail(ErrorCode::settings, "the {} stream is not of the primary context of device {}",
           gpu_->runtime.name, info().index);
    }
    return std::make_unique<GpuStream>(*this, *gpu_, StreamRole::compute, handle);
  }

  std::unique_ptr<Memory> make_memory(std::size_t bytes, Space space) override {
    return std::make_unique<GpuMemory>(*this, *gpu_, space, bytes);
  }

  std::unique_ptr<LoadedKernel> make_kernel(const kernels::KernelInfo& kernel, const kernels::GpuCode& code,
                                            std::uint32_t group) override {
    const std::span<const std::byte> suitable = gpu_->code_in(code);
    if (suitable.empty()) {
      fail(ErrorCode::device, "the kernel {} has no {} code for {}; build it again with that back end",
           kernel.name, gpu_->runtime.name, info().name);
    }
    if (group > limits().group_threads) {
      fail(ErrorCode::device, "the kernel {} has groups of {} threads, but {} allows only {}", kernel.name,
           group, info().name, limits().group_threads);
    }
    return std::make_unique<GpuKernel>(*gpu_, kernel, suitable, group);
  }

  std::unique_ptr<const Gpu> gpu_;
};

}  // namespace

std::shared_ptr<Device> device_on(std::unique_ptr<const Gpu> gpu, const DeviceInfo& info, int threads) {
  return std::make_shared<GpuDevice>(std::move(gpu), info, threads);
}

}  // namespace dsp::cuda_hip
