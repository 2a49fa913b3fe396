// A processor with its memory and its streams: the CPU, or a GPU through one of the back ends.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/base/arena.h"
#include "core/device/host_threads.h"
#include "core/device/memory.h"
#include "kernels/runtime/device_limits.h"
#include "kernels/runtime/kernel.h"

namespace dsp {

/// The values are public as a GStreamer enumeration.
enum class Backend { automatic, cpu, cuda, vulkan, hip };

using kernels::DeviceLimits;

struct DeviceInfo {
  Backend backend = Backend::cpu;
  int index = 0;
  std::string name;
  /// The driver's name and version.
  std::string driver;
  /// If it cannot run our kernels: why, and the remedy. It is listed all the same, so that it keeps its
  /// index.
  std::string problem;
  /// A GPU that the CPU emulates.
  bool is_software = false;
  /// Whether this project's tests have run on its kind of device and driver.
  bool is_known = false;
  /// Whether an application's own code can use the addresses of its memory, and lend it memory.
  bool shares_addresses = true;
  DeviceLimits limits;

  /// Whether work may still be running after the call that queued it has returned.
  [[nodiscard]] bool is_asynchronous() const { return limits.is_gpu; }
};

/// Totals since the device was opened. An upload or a download is a copy between host and device memory.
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
  std::uint32_t variant = 0;
  mutable std::atomic<std::uint64_t> launches = 0;
};

enum class StreamRole { compute, transfer };

/// Thread-safe. Allocated memory keeps its device alive, and streams live as long as the device.
class Device : public std::enable_shared_from_this<Device> {
 public:
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device();

  [[nodiscard]] const DeviceInfo& info() const { return info_; }
  [[nodiscard]] const DeviceLimits& limits() const { return info_.limits; }
  [[nodiscard]] DeviceCounts& counts() { return counts_; }

  /// The stream with this index, counted from 0. It is created on first use.
  Stream& stream(int index = 0);
  /// A stream for copies alone, so that they overlap with kernels.
  Stream& transfer_stream();

  /// Releasing the result never blocks: the memory is freed later, once no stream uses it.
  std::shared_ptr<Memory> allocate(std::size_t bytes, Space space);
  /// Pinned host memory for one transfer, which no stream is using. The device reuses it once it is released.
  std::shared_ptr<Memory> staging(std::size_t bytes);
  /// Wraps the caller's host memory without a copy, and keeps `owner` alive meanwhile. Null if this device's
  /// kernels cannot access such memory.
  virtual std::shared_ptr<Memory> borrow(std::span<const std::byte> bytes, std::shared_ptr<const void> owner);
  /// Wraps the caller's device memory. Releasing the result waits for the streams that use it, and then
  /// releases `owner`.
  std::shared_ptr<Memory> adopt(std::uintptr_t address, std::size_t bytes, std::shared_ptr<const void> owner);
  /// Wraps the caller's CUDA or HIP stream, which must outlive the device, and returns its index for
  /// `stream`.
  int adopt_stream(void* handle);

  /// Blocks until the host may access `memory` in this way.
  void wait_for(const Memory& memory, Access access);
  /// Whether `wait_for` would return at once.
  bool is_ready(const Memory& memory, Access access);

  /// Compiles the kernel on first use, so call it before data flows. `group` suggests a workgroup size, for
  /// kernels that do not fix one.
  const LoadedKernel& load(const kernels::KernelInfo& kernel, std::uint32_t variant, std::uint32_t group = 0);
  [[nodiscard]] std::vector<const LoadedKernel*> loaded_kernels();

  /// For kernels on the CPU, and for host work such as reading a file.
  HostThreads& host_threads() { return host_threads_; }
  /// For host mathematics, such as learning. It uses as many threads as `host_threads` has.
  [[nodiscard]] Arena arena() const { return Arena(host_threads_.count()); }

 protected:
  /// `threads` is 0 for all cores.
  Device(DeviceInfo info, int threads);
  /// Waits for all work, and frees all that the back end created. A back end's destructor must call this
  /// first.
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
  /// Call with `lock_` held.
  static bool is_idle(const Memory& memory, Access access = Access::write);

  DeviceInfo info_;
  DeviceCounts counts_{};
  HostThreads host_threads_;
  /// Guards the members below, the streams' open batches and every memory's fences. Never held while waiting.
  std::mutex lock_;
  std::map<int, std::unique_ptr<Stream>> streams_;
  /// Keyed by the variant's code and the workgroup size. Kernels of two projects may have the same name.
  std::map<std::pair<const kernels::GpuCode*, std::uint32_t>, std::unique_ptr<LoadedKernel>> kernels_;
  std::vector<std::unique_ptr<Memory>> retired_, staging_;
};

}  // namespace dsp
