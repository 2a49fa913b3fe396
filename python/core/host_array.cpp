#include "python/core/host_array.h"

#include <nanobind/ndarray.h>

#include <cstdlib>
#include <cstring>

#include "core/base/error.h"
#include "core/base/os/pages.h"

namespace dsp::python {
namespace {

/// From this size on, filling small pages would take longer than most stages.
constexpr std::size_t min_huge_bytes = std::size_t{4} << 20;

std::shared_ptr<void> allocate(std::size_t bytes) {
  const bool is_huge = bytes >= min_huge_bytes;
  void* const memory = is_huge ? os::allocate_pages(bytes) : std::malloc(bytes);
  if (!memory)
    fail(ErrorCode::memory, "out of memory for an array of {} MiB; take the recording in slices",
         bytes >> 20);
  return {memory, [=](void* unused) { is_huge ? os::free_pages(unused, bytes) : std::free(unused); }};
}

}  // namespace

void HostArray::reserve(std::size_t bytes) {
  if (bytes <= capacity_) return;
  std::shared_ptr<void> larger = allocate(bytes);
  if (size_ > 0) std::memcpy(larger.get(), memory_.get(), size_);
  memory_ = std::move(larger);
  capacity_ = bytes;
}

std::span<std::byte> HostArray::grow(std::size_t bytes) {
  if (size_ + bytes > capacity_) reserve(std::max(size_ + bytes, 2 * capacity_));
  return {static_cast<std::byte*>(memory_.get()) + std::exchange(size_, size_ + bytes), bytes};
}

nb::object HostArray::to_numpy() && {
  using Memory = std::shared_ptr<void>;
  reserve(1);
  void* const data = memory_.get();
  const nb::capsule owner(new Memory(std::move(memory_)),
                          [](void* unused) noexcept { delete static_cast<Memory*>(unused); });
  return nb::ndarray<nb::numpy, std::uint8_t>(data, {size_}, owner).cast();
}

}  // namespace dsp::python
