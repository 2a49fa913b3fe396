// An ordered queue of work on a device.
//
// Commands collect in a batch, which is submitted when its result is needed. Batches are numbered by a
// timeline value. Each `Memory` records the timeline values of its last writer and of its readers, so callers
// never synchronise by hand: work on the same stream is already in order, another stream waits on the device,
// and the host waits when it accesses the memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>

#include "core/device/buffer.h"
#include "core/device/geometry.h"

namespace dsp {

/// All methods may be called from any thread. `transfers.h` and `launch.h` have the typed forms.
class Stream {
 public:
  struct Use {
    Memory* memory;
    Access access;
    std::size_t first_byte = 0, end_byte = SIZE_MAX;
  };

  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  virtual ~Stream() = default;

  [[nodiscard]] Device& device() const { return device_; }

  /// Copies all of `from` to the start of `to`. The two must not overlap.
  void copy(const Bytes& from, const Bytes& to);
  void fill(const Buffer<std::uint32_t>& to, std::uint32_t word);
  void launch(const LoadedKernel& kernel, std::span<const std::byte> arguments, const Grid& grid,
              std::span<const Use> uses);
  /// Synchronises as if the stream made this access now. Call it before and after outside code, such as an
  /// application's CUDA kernels, queues work that makes the access.
  void touch(Use use);
  /// The runtime's own handle, such as a CUstream, or null.
  [[nodiscard]] virtual void* handle() const { return nullptr; }

  /// Submits the open batch, without waiting for it.
  void flush();
  /// Waits for all work so far.
  void finish();

 protected:
  /// With `prefers_kernels`, short copies and fills are done by a kernel. A GPU's compute streams set it.
  explicit Stream(Device& device, bool prefers_kernels = false)
      : device_(device), prefers_kernels_(prefers_kernels) {}

  // What a back end implements. On an asynchronous device, all but `await` are called with the device's lock
  // held.
  virtual void enqueue_copy(const Bytes& from, const Bytes& to) = 0;
  virtual void enqueue_fill(const Buffer<std::uint32_t>& to, std::uint32_t word) = 0;
  virtual void enqueue_launch(const LoadedKernel& kernel, std::span<const std::byte> arguments,
                              const Grid& grid, std::span<const Use> uses) = 0;
  /// Makes later work wait for a submitted batch of another stream of this device.
  virtual void enqueue_wait(Stream& other, std::uint64_t timeline_value) = 0;
  /// Submits the open batch under this timeline value. Values count from 1.
  virtual void submit(std::uint64_t timeline_value) = 0;
  /// Whether a submitted batch is done.
  virtual bool is_done(std::uint64_t timeline_value) = 0;
  /// Blocks until a submitted batch is done.
  virtual void await(std::uint64_t timeline_value) = 0;

  [[noreturn]] static void fail_out_of_range(const LoadedKernel& kernel);

  /// With more unfinished batches than this, the thread that queues work waits.
  static constexpr std::uint64_t batches_in_flight = 16;

 private:
  friend class Device;

  template <class Enqueue>
  void ordered(std::span<const Use> uses, const Enqueue& enqueue);
  [[nodiscard]] bool suits_a_kernel(const Bytes& bytes) const;
  /// Copies `from` to `to` with a kernel. If `from` is empty, fills `to` with `filling`.
  void set_by_kernel(const Bytes& from, const Bytes& to, std::uint32_t filling);
  void launch_checked(const LoadedKernel& kernel, std::span<const std::byte> arguments, const Grid& grid,
                      std::span<const Use> uses);
  void wait_on_host(std::uint64_t timeline_value);
  // Call these with the device's lock held.
  void submit_through(std::uint64_t timeline_value);
  bool has_reached(std::uint64_t timeline_value);

  Device& device_;
  bool prefers_kernels_;
  std::uint64_t open_value_ = 1;
  std::uint64_t reached_value_ = 0;
  std::size_t open_commands_ = 0;
  /// For each other stream, the latest batch that this one has been told to wait for.
  std::map<const Stream*, std::uint64_t> followed_values_;
};

}  // namespace dsp
