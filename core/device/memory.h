// One allocation of a back end, and who last used it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace dsp {

class Device;
class Stream;

enum class Space {
  device,  ///< Where kernels are fast.
  host,    ///< Pinned: the host reads and writes it directly, and transfers run at the speed of the bus.
};

enum class Access { read, write };

/// A point in a stream's work. The empty one has always been reached.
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
  /// Where kernels find it.
  [[nodiscard]] std::uintptr_t address() const { return address_; }
  /// Where the host finds it, or null. `Buffer::on_host` adds the wait that makes it safe to use.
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

  /// What an access must wait for. The device's lock guards this and `record`.
  [[nodiscard]] std::vector<Fence> hazards(Access access) const;
  void record(Access access, Fence fence);

  Device& device_;
  Space space_;
  std::size_t bytes_;
  std::uintptr_t address_ = 0;
  std::byte* host_ = nullptr;
  Fence writer_;
  std::vector<Fence> readers_;  ///< Since the last write; the latest of each stream.
};

}  // namespace dsp
