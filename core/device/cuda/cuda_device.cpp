// The CUDA back end. It uses each GPU's primary context, which an application's own CUDA code shares.
#include <array>
#include <functional>
#include <optional>

#include "core/base/error.h"
#include "core/device/cuda/api.h"
#include "core/device/driver.h"
#include "core/device/stream.h"

namespace dsp {
namespace {

using cuda::api;
using cuda::check;
using cuda::Current;

/// A CUDA handle whose deleter makes the handle's context current first.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, std::function<void(Handle)>>;

template <class Handle>
Owned<Handle> own(CUcontext context, Handle handle, CUresult (*release)(Handle)) {
  return {handle, [context, release](Handle owned) {
            const Current current(context);
            release(owned);
          }};
}

template <class T>
CUdeviceptr address_of(const Buffer<T>& buffer) {
  return buffer.memory()->address() + buffer.offset_bytes();
}

class CudaMemory final : public Memory {
 public:
  CudaMemory(Device& device, CUcontext context, Space space, std::size_t bytes)
      : Memory(device, space, bytes), context_(context) {
    const Current current(context_);
    const std::string action = fmt::format("allocate {} MiB", divide_up(bytes, 1 << 20));
    if (space == Space::host) {
      // With unified addressing, kernels find pinned memory at the host's address.
      void* data = nullptr;
      check(api().cuMemHostAlloc(&data, bytes, CU_MEMHOSTALLOC_DEVICEMAP), action);
      place(reinterpret_cast<std::uintptr_t>(data), data);
    } else {
      CUdeviceptr data = 0;
      check(api().cuMemAlloc(&data, bytes), action);
      place(data, nullptr);
    }
  }

  ~CudaMemory() override {
    const Current current(context_);
    space() == Space::host ? api().cuMemFreeHost(host()) : api().cuMemFree(address());
  }

 private:
  CUcontext context_;
};

struct CudaKernel final : LoadedKernel {
  CudaKernel(CUcontext context, const kernels::KernelInfo& kernel, const kernels::GpuCode& code,
             std::uint32_t threads)
      : LoadedKernel(kernel, threads) {
    const Current current(context);
    const std::string action =
        fmt::format("load the kernel {} (is the driver older than the toolkit that built it?)", kernel.name);
    CUmodule loaded = nullptr;
    check(api().cuModuleLoadData(&loaded, code.cuda.data()), action);
    module = own(context, loaded, api().cuModuleUnload);
    check(api().cuModuleGetFunction(&function, loaded, "run"), action);
    int architecture = 0;
    check(api().cuFuncGetAttribute(&architecture, CU_FUNC_ATTRIBUTE_PTX_VERSION, function), action);
    awaits_turn = architecture >= 90;
  }

  Owned<CUmodule> module;
  CUfunction function = nullptr;
  /// Whether the code that the driver chose calls `await_turn` of `portable_cuda.h`, which waits for the
  /// previous kernel.
  bool awaits_turn = false;
};

/// Commands go to the driver at once. A batch is the commands between two CUDA events.
class CudaStream final : public Stream {
 public:
  CudaStream(Device& device, CUcontext context, StreamRole role, std::optional<CUstream> adopted = {})
      : Stream(device, role == StreamRole::compute), context_(context), stream_(adopted.value_or(nullptr)) {
    const Current current(context_);
    if (!adopted) {
      check(api().cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING), "create a stream");
      created_ = own(context_, stream_, api().cuStreamDestroy);
    }
    for (auto& slot : events_) {
      CUevent event = nullptr;
      check(api().cuEventCreate(&event, CU_EVENT_DISABLE_TIMING), "create an event");
      slot = own(context_, event, api().cuEventDestroy);
    }
  }

  [[nodiscard]] void* handle() const override { return stream_; }

 private:
  /// Events are reused in a ring. A reused event marks a later batch, so waiting for it also covers the
  /// earlier batch.
  [[nodiscard]] CUevent event_of(std::uint64_t timeline_value) const {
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
    const Current current(context_);
    check(api().cuMemcpyAsync(address_of(to), address_of(from), from.size(), stream_), "copy");
  }

  void enqueue_fill(const Buffer<std::uint32_t>& to, std::uint32_t word) override {
    const Current current(context_);
    check(api().cuMemsetD32Async(address_of(to), word, to.size(), stream_), "fill a buffer");
  }

  void enqueue_launch(const LoadedKernel& loaded, std::span<const std::byte> arguments, const Grid& grid,
                      std::span<const Use> /*uses*/) override {
    const auto& kernel = static_cast<const CudaKernel&>(loaded);
    const GpuLaunch size = gpu_launch(grid, kernel.group, device().limits());
    CUlaunchAttribute early{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                            .value = {.programmaticStreamSerializationAllowed = 1}};
    const CUlaunchConfig launch{size.groups_x,
                                size.groups_y,
                                1,
                                kernel.group,
                                1,
                                1,
                                0,
                                stream_,
                                &early,
                                kernel.awaits_turn && may_start_early(grid) ? 1U : 0U};
    void* parameter = const_cast<std::byte*>(arguments.data());
    const Current current(context_);
    const CUresult result = api().cuLaunchKernelEx(&launch, kernel.function, &parameter, nullptr);
    if (result != CUDA_SUCCESS) check(result, fmt::format("launch the kernel {}", kernel.info.name));
  }

  void enqueue_wait(Stream& other, std::uint64_t timeline_value) override {
    const Current current(context_);
    check(api().cuStreamWaitEvent(stream_, static_cast<CudaStream&>(other).event_of(timeline_value), 0),
          "join two streams");
  }

  void submit(std::uint64_t timeline_value) override {
    const Current current(context_);
    check(api().cuEventRecord(event_of(timeline_value), stream_), "record an event");
  }

  bool is_done(std::uint64_t timeline_value) override {
    const Current current(context_);
    const CUresult result = api().cuEventQuery(event_of(timeline_value));
    if (result != CUDA_ERROR_NOT_READY) check(result, "finish its work");
    return result == CUDA_SUCCESS;
  }

  void await(std::uint64_t timeline_value) override {
    const Current current(context_);
    check(api().cuEventSynchronize(event_of(timeline_value)), "finish its work");
  }

  CUcontext context_;
  CUstream stream_;
  Owned<CUstream> created_;
  std::array<Owned<CUevent>, 2 * batches_in_flight> events_;
};

class CudaDevice final : public Device {
 public:
  CudaDevice(const DeviceInfo& info, int threads) : Device(info, threads) {
    check(api().cuDeviceGet(&handle_, info.index), "find the GPU");
    check(api().cuDevicePrimaryCtxRetain(&context_, handle_), "create a context");
  }

  ~CudaDevice() override {
    close();
    api().cuDevicePrimaryCtxRelease(handle_);
  }

 private:
  std::unique_ptr<Stream> make_stream(StreamRole role) override {
    return std::make_unique<CudaStream>(*this, context_, role);
  }
  std::unique_ptr<Stream> wrap_stream(void* handle) override {
    const Current current(context_);
    CUcontext owner = nullptr;
    check(api().cuStreamGetCtx(static_cast<CUstream>(handle), &owner), "use the application's stream");
    if (owner != context_)
      fail(ErrorCode::settings, "the CUDA stream is not of the primary context of device {}", info().index);
    return std::make_unique<CudaStream>(*this, context_, StreamRole::compute, static_cast<CUstream>(handle));
  }
  std::unique_ptr<Memory> make_memory(std::size_t bytes, Space space) override {
    return std::make_unique<CudaMemory>(*this, context_, space, bytes);
  }
  std::unique_ptr<LoadedKernel> make_kernel(const kernels::KernelInfo& kernel, const kernels::GpuCode& code,
                                            std::uint32_t group) override {
    return std::make_unique<CudaKernel>(context_, kernel, code, group);
  }

  CUdevice handle_ = 0;
  CUcontext context_ = nullptr;
};

std::uint32_t attribute(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  check(api().cuDeviceGetAttribute(&value, which, device), "describe the GPU");
  return static_cast<std::uint32_t>(value);
}

DeviceInfo describe(CUdevice device, int index) {
  std::array<char, 256> name{};
  std::size_t memory = 0;
  check(api().cuDeviceGetName(name.data(), name.size(), device), "describe the GPU");
  check(api().cuDeviceTotalMem(&memory, device), "describe the GPU");
  return {
      .backend = Backend::cuda,
      .index = index,
      .name = name.data(),
      .limits = {.subgroup = attribute(device, CU_DEVICE_ATTRIBUTE_WARP_SIZE),
                 .group_threads = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                 .groups_x = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X),
                 .groups_y = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                 .shared_bytes = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
                 .busy_lanes =
                     attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) * busy_lanes_per_processor,
                 .allocation_bytes = memory,
                 .memory_bytes = memory,
                 .block_bytes = gpu_block_bytes(memory)},
  };
}

std::vector<DeviceInfo> list_devices() {
  int count = 0;
  check(api().cuDeviceGetCount(&count), "count the GPUs");
  if (count == 0) fail(ErrorCode::not_found, "the NVIDIA driver finds no GPU; check it with nvidia-smi");
  std::vector<DeviceInfo> devices;
  for (int index = 0; index < count; ++index) {
    CUdevice device = 0;
    check(api().cuDeviceGet(&device, index), "find the GPU");
    const std::uint32_t major = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    const std::uint32_t minor = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    if (major * 10 + minor >= 75) devices.push_back(describe(device, index));
  }
  if (devices.empty())
    fail(ErrorCode::not_found, "no GPU has compute capability 7.5 or later; try backend=vulkan");
  return devices;
}

}  // namespace

const Driver cuda_driver{
    list_devices,
    [](const DeviceInfo& info, int threads) -> std::shared_ptr<Device> {
      return std::make_shared<CudaDevice>(info, threads);
    },
};

}  // namespace dsp
