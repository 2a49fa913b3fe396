// An ordered queue of work on a device.
//
// Work collects in a batch, which has a ticket, until someone needs its result. Each memory remembers the
// tickets of its last writer and its readers, so callers never wait explicitly: the same stream needs
// nothing, another stream waits on the device, and the host waits when it looks.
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
  /// Orders the stream as if it made that access now. Call it before and after others enqueue such work.
  void touch(Use use);
  /// The CUstream, or null.
  [[nodiscard]] virtual void* handle() const { return nullptr; }

  /// Starts the work that has collected, without waiting for it.
  void flush();
  /// Waits for all work so far.
  void finish();

 protected:
  /// A GPU's stream that runs kernels makes its short copies and fills with one.
  explicit Stream(Device& device, bool prefers_kernels = false)
      : device_(device), prefers_kernels_(prefers_kernels) {}

  // A back end's part. On an asynchronous device all but `await` are called with the device's lock held.
  virtual void enqueue_copy(const Bytes& from, const Bytes& to) = 0;
  virtual void enqueue_fill(const Buffer<std::uint32_t>& to, std::uint32_t word) = 0;
  virtual void enqueue_launch(const LoadedKernel& kernel, std::span<const std::byte> arguments,
                              const Grid& grid, std::span<const Use> uses) = 0;
  /// Makes later work wait for a submitted batch of another stream of this device.
  virtual void enqueue_wait(Stream& other, std::uint64_t timeline_value) = 0;
  /// Closes the open batch. Tickets count from 1.
  virtual void submit(std::uint64_t timeline_value) = 0;
  /// Whether a submitted batch is done.
  virtual bool is_done(std::uint64_t timeline_value) = 0;
  /// Blocks until a submitted batch is done.
  virtual void await(std::uint64_t timeline_value) = 0;

  [[noreturn]] static void fail_out_of_range(const LoadedKernel& kernel);

  /// Beyond this many unfinished batches the producer waits.
  static constexpr std::uint64_t batches_in_flight = 16;

 private:
  friend class Device;

  template <class Enqueue>
  void ordered(std::span<const Use> uses, const Enqueue& enqueue);
  [[nodiscard]] bool suits_a_kernel(const Bytes& bytes) const;
  /// An empty `from` fills.
  void set_by_kernel(const Bytes& from, const Bytes& to, std::uint32_t filling);
  void launch_checked(const LoadedKernel& kernel, std::span<const std::byte> arguments, const Grid& grid,
                      std::span<const Use> uses);
  void wait_on_host(std::uint64_t timeline_value);
  // With the device's lock held.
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
