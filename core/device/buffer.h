// A typed, shared view of a device's memory. Copying a Buffer copies no element.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include "core/device/device.h"

namespace dsp {

/// Throws if `count` elements are too many for a kernel's 32-bit index.
void check_element_count(std::size_t count);
/// Throws unless `count` elements from `first` on lie within `size`.
void check_range(std::size_t first, std::size_t count, std::size_t size);

template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  /// Allocates `size` uninitialised elements.
  Buffer(Device& device, std::size_t size, Space space = Space::device)
      : Buffer(device.allocate(bytes_for(size), space), 0, size) {}
  Buffer(std::shared_ptr<Memory> memory, std::size_t offset_bytes, std::size_t size)
      : memory_(std::move(memory)), offset_bytes_(offset_bytes), size_(size) {
    check_range(offset_bytes_, bytes(), memory_ ? memory_->bytes() : 0);
  }

  /// The size in bytes, after checking the limit on elements. Byte buffers are exempt: they hold samples of
  /// any type, and kernels index them by words.
  static std::size_t bytes_for(std::size_t size) {
    if (!std::is_same_v<T, std::byte>) check_element_count(size);
    return size * sizeof(T);
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::size_t bytes() const { return size_ * sizeof(T); }
  [[nodiscard]] std::size_t offset_bytes() const { return offset_bytes_; }
  [[nodiscard]] const std::shared_ptr<Memory>& memory() const { return memory_; }

  [[nodiscard]] Buffer view(std::size_t first, std::size_t count) const {
    check_range(first, count, size_);
    return {memory_, offset_bytes_ + first * sizeof(T), count};
  }

  /// The same bytes as whole elements of another type.
  template <class Other>
  [[nodiscard]] Buffer<Other> as() const {
    return {memory_, offset_bytes_, bytes() / sizeof(Other)};
  }

  /// Whether `on_host` may be called. True for `Space::host`, and for all memory of the CPU back end.
  [[nodiscard]] bool is_host_visible() const { return !memory_ || memory_->host() != nullptr; }

  /// The elements, without a copy. Waits first for any queued work that conflicts with `access`.
  [[nodiscard]] std::span<T> on_host(Access access) const {
    if (!memory_) return {};
    memory_->device().wait_for(*memory_, access);
    return {reinterpret_cast<T*>(memory_->host() + offset_bytes_), size_};
  }

 private:
  std::shared_ptr<Memory> memory_;
  std::size_t offset_bytes_ = 0;
  std::size_t size_ = 0;
};

using Bytes = Buffer<std::byte>;

}  // namespace dsp
