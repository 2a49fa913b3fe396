// A processor with its memory and its streams: the CPU, or a GPU through CUDA or Vulkan.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "core/base/arena.h"
#include "core/device/host_threads.h"
#include "core/device/memory.h"
#include "kernels/runtime/device_limits.h"
#include "kernels/runtime/kernel.h"

namespace dsp {

/// The values are public as a GStreamer enumeration.
enum class Backend { automatic, cpu, cuda, vulkan };

using kernels::DeviceLimits;

struct DeviceInfo {
  Backend backend = Backend::cpu;
  int index = 0;
  std::string name;
  /// A Vulkan device that the CPU emulates.
  bool is_software = false;
  DeviceLimits limits;

  /// Whether work goes on after the call that asked for it has returned.
  [[nodiscard]] bool is_asynchronous() const { return backend != Backend::cpu; }
};

/// Counts since the device was opened. An upload or a download is a copy between the two spaces.
struct DeviceCounts {
  std::atomic<std::uint64_t> uploads, uploaded_bytes, downloads, downloaded_bytes;
  std::atomic<std::uint64_t> launches, allocations, host_waits, stream_waits;
};

/// A kernel that is ready to run on one device. Back ends derive from this.
struct LoadedKernel {
  LoadedKernel(const kernels::KernelInfo& kernel, std::uint32_t group_threads)
      : info(kernel), group(group_threads) {}
  LoadedKernel(const LoadedKernel&) = delete;
  LoadedKernel& operator=(const LoadedKernel&) = delete;
  virtual ~LoadedKernel() = default;

  kernels::KernelInfo info;
  std::uint32_t group;
};

enum class StreamRole { compute, transfer };

/// All methods may be called from any thread. Memory keeps its device alive; streams live as long as it does.
class Device : public std::enable_shared_from_this<Device> {
 public:
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device();

  [[nodiscard]] const DeviceInfo& info() const { return info_; }
  [[nodiscard]] const DeviceLimits& limits() const { return info_.limits; }
  [[nodiscard]] DeviceCounts& counts() { return counts_; }

  /// The stream of that number, from 0 on, made on first use.
  Stream& stream(int index = 0);
  /// A stream for copies alone, so that they overlap with kernels.
  Stream& transfer_stream();

  /// Dropping the memory never waits: it is freed once the streams are done with it.
  std::shared_ptr<Memory> allocate(std::size_t bytes, Space space);
  /// Idle host memory for one transfer, which comes back to the device when it is dropped.
  std::shared_ptr<Memory> staging(std::size_t bytes);
  /// The caller's own memory as a buffer, kept alive by `owner`; null if kernels cannot reach it.
  virtual std::shared_ptr<Memory> borrow(std::span<const std::byte> bytes, std::shared_ptr<const void> owner);
  /// The caller's own device memory. Dropping it waits for the streams that use it, and then lets `owner` go.
  std::shared_ptr<Memory> adopt(std::uintptr_t address, std::size_t bytes, std::shared_ptr<const void> owner);
  /// The number for `stream` under which the caller's own CUDA stream now works. It must outlive the device.
  int adopt_stream(void* handle);

  /// Blocks until the host may make that access.
  void wait_for(const Memory& memory, Access access);
  /// Whether `wait_for` would return at once.
  bool is_ready(const Memory& memory, Access access);

  /// Compiles on first use, so call it before a stream runs.
  /// `group` suggests the threads of a group, where the kernel leaves that open.
  const LoadedKernel& load(const kernels::KernelInfo& kernel, std::uint32_t variant, std::uint32_t group = 0);

  /// For kernels on the CPU, and for host work such as reading a file.
  HostThreads& host_threads() { return host_threads_; }
  /// For designing and learning on the host, with as many threads as `host_threads` has.
  [[nodiscard]] Arena arena() const { return Arena(host_threads_.count()); }

 protected:
  /// `threads` is 0 for all cores.
  Device(DeviceInfo info, int threads);
  /// Finishes and frees all that the back end made. Its destructor calls this first.
  void close() noexcept;

  virtual std::unique_ptr<Stream> make_stream(StreamRole role) = 0;
  /// Throws, unless the back end overrides it.
  virtual std::unique_ptr<Stream> wrap_stream(void* handle);
  virtual std::unique_ptr<Memory> make_memory(std::size_t bytes, Space space) = 0;
  virtual std::unique_ptr<LoadedKernel> make_kernel(const kernels::KernelInfo& kernel,
                                                    const kernels::GpuCode& code, std::uint32_t group) = 0;

 private:
  friend class Stream;

  Stream& stream_with(int index, StreamRole role);
  std::unique_ptr<Memory> new_memory(std::size_t bytes, Space space);
  void retire(std::unique_ptr<Memory> memory) noexcept;
  /// With the lock held.
  static bool is_idle(const Memory& memory, Access access = Access::write);

  DeviceInfo info_;
  DeviceCounts counts_{};
  HostThreads host_threads_;
  /// Guards the members below, the streams' open batches and every memory's fences. Never held while waiting.
  std::mutex lock_;
  std::map<int, std::unique_ptr<Stream>> streams_;
  /// By name, variant and group.
  std::map<std::tuple<std::string_view, std::uint32_t, std::uint32_t>, std::unique_ptr<LoadedKernel>>
      kernels_;
  std::vector<std::unique_ptr<Memory>> retired_, staging_;
};

}  // namespace dsp
