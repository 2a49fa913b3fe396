// One allocation of a back end, with fences for the work that last used it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace dsp {

class Device;
class Stream;

enum class Space {
  device,  ///< The device's own memory, where kernels are fastest.
  host,    ///< Pinned: the host reads and writes it directly, and transfers run at the speed of the bus.
};

enum class Access { read, write };

/// A point in a stream's work. A fence without a stream counts as reached.
struct Fence {
  Stream* stream = nullptr;
  std::uint64_t timeline_value = 0;
};

/// Back ends derive from this, and free the allocation in their destructor.
class Memory {
 public:
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  virtual ~Memory() = default;

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] Space space() const { return space_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  /// The address for kernels.
  [[nodiscard]] std::uintptr_t address() const { return address_; }
  /// The address for the host, or null if it has none. Prefer `Buffer::on_host`, which first waits for
  /// pending work.
  [[nodiscard]] std::byte* host() const { return host_; }

 protected:
  Memory(Device& device, Space space, std::size_t bytes) : device_(device), space_(space), bytes_(bytes) {}
  void place(std::uintptr_t address, void* host) {
    address_ = address;
    host_ = static_cast<std::byte*>(host);
  }

 private:
  friend class Device;
  friend class Stream;

  /// The fences that this access must wait for. Call this and `record` with the device's lock held.
  [[nodiscard]] std::vector<Fence> hazards(Access access) const;
  void record(Access access, Fence fence);

  Device& device_;
  Space space_;
  std::size_t bytes_;
  std::uintptr_t address_ = 0;
  std::byte* host_ = nullptr;
  Fence writer_;
  std::vector<Fence> readers_;  ///< Each stream's latest read since the last write.
};

}  // namespace dsp
