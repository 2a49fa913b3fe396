#include "core/device/device.h"

#include <algorithm>
#include <bit>

#include "core/base/error.h"
#include "core/device/stream.h"

namespace dsp {
namespace {

/// Sizes are rounded up to this, so that a kernel may touch the whole word that holds the last byte.
constexpr std::size_t granule = 256;
/// Staging memory above this size is freed after its transfer rather than kept.
constexpr std::size_t largest_kept_staging = std::size_t{64} << 20;
constexpr int transfer_stream_index = -1;
/// Adopted streams are numbered from here, far above the numbers that users choose.
constexpr int first_adopted_stream_index = 1 << 30;

class AdoptedMemory final : public Memory {
 public:
  AdoptedMemory(Device& device, std::uintptr_t address, std::size_t bytes)
      : Memory(device, Space::device, bytes) {
    place(address, device.info().is_asynchronous() ? nullptr : reinterpret_cast<void*>(address));
  }
};

}  // namespace

Device::Device(DeviceInfo info, int threads)
    : info_(std::move(info)), host_threads_(HostThreads::count_for(threads)) {}

Device::~Device() = default;

void Device::close() noexcept {
  for (auto& [index, stream] : streams_) {
    try {
      stream->finish();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // A lost device has nothing left to finish.
    }
  }
  streams_.clear();
  retired_.clear();
  staging_.clear();
  kernels_.clear();
}

Stream& Device::stream(int index) {
  if (index < 0) fail(ErrorCode::settings, "stream={} is below 0", index);
  return stream_with(index, StreamRole::compute);
}

Stream& Device::transfer_stream() { return stream_with(transfer_stream_index, StreamRole::transfer); }

Stream& Device::stream_with(int index, StreamRole role) {
  const std::scoped_lock lock(lock_);
  if (!streams_.contains(index)) streams_.emplace(index, make_stream(role));
  return *streams_.at(index);
}

std::unique_ptr<Memory> Device::new_memory(std::size_t bytes, Space space) {
  if (bytes > limits().allocation_bytes) {
    fail(ErrorCode::memory, "{} MiB are more than {} allocates in one piece ({} MiB); use smaller blocks",
         bytes >> 20, info_.name, limits().allocation_bytes >> 20);
  }
  retire(nullptr);
  ++counts_.allocations;
  return make_memory(round_up(std::max<std::size_t>(bytes, 1), granule), space);
}

std::shared_ptr<Memory> Device::allocate(std::size_t bytes, Space space) {
  return {new_memory(bytes, space).release(),
          [device = shared_from_this()](Memory* memory) { device->retire(std::unique_ptr<Memory>(memory)); }};
}

void Device::retire(std::unique_ptr<Memory> memory) noexcept {
  // Declared before the lock, so that the memory is freed after the lock is released. Freeing may be slow.
  std::vector<std::unique_ptr<Memory>> idle;
  const std::scoped_lock lock(lock_);
  if (memory) retired_.push_back(std::move(memory));
  for (auto& retired : retired_) {
    try {
      if (is_idle(*retired)) idle.push_back(std::move(retired));
    } catch (const Error&) {
      idle.push_back(std::move(retired));  // A lost device uses nothing.
    }
  }
  std::erase(retired_, nullptr);
}

std::shared_ptr<Memory> Device::staging(std::size_t bytes) {
  if (bytes > largest_kept_staging) return allocate(bytes, Space::host);
  const std::size_t size = std::bit_ceil(std::max(bytes, granule));
  std::unique_ptr<Memory> memory;
  {
    const std::scoped_lock lock(lock_);
    const auto fit =
        std::ranges::find_if(staging_, [&](auto& kept) { return kept->bytes() == size && is_idle(*kept); });
    if (fit != staging_.end()) {
      memory = std::move(*fit);
      staging_.erase(fit);
    }
  }
  if (!memory) memory = new_memory(size, Space::host);
  return {memory.release(), [device = shared_from_this()](Memory* used) {
            const std::scoped_lock lock(device->lock_);
            device->staging_.emplace_back(used);
          }};
}

std::shared_ptr<Memory> Device::borrow(
    std::span<const std::byte> /*bytes*/,
    std::shared_ptr<const void> /*owner*/) {  // NOLINT(performance-*): overriders keep it.
  return nullptr;
}

std::shared_ptr<Memory> Device::adopt(std::uintptr_t address, std::size_t bytes,
                                      std::shared_ptr<const void> owner) {
  if (!info_.shares_addresses)
    fail(ErrorCode::settings,
         "this back end takes no device memory of others; use pinned memory, or another back end");
  if (address == 0 || address % sizeof(std::uint32_t) != 0)
    fail(ErrorCode::settings, "the address {:#x} is null or no multiple of 4", address);
  return {new AdoptedMemory(*this, address, bytes),
          [device = shared_from_this(), owner = std::move(owner)](Memory* used) mutable {
            const std::unique_ptr<Memory> memory(used);
            try {
              device->wait_for(*memory, Access::write);
            } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
              // A lost device uses nothing.
            }
            owner.reset();
          }};
}

std::unique_ptr<Stream> Device::wrap_stream(void* /*handle*/) {
  fail(ErrorCode::settings, "{} is not driven through CUDA or HIP, and takes no stream of theirs",
       info_.name);
}

int Device::adopt_stream(void* handle) {
  const std::scoped_lock lock(lock_);
  int index = first_adopted_stream_index;
  while (streams_.contains(index)) ++index;
  streams_.emplace(index, wrap_stream(handle));
  return index;
}

bool Device::is_idle(const Memory& memory, Access access) {
  return std::ranges::all_of(memory.hazards(access),
                             [](Fence fence) { return fence.stream->has_reached(fence.timeline_value); });
}

bool Device::is_ready(const Memory& memory, Access access) {
  if (!info_.is_asynchronous()) return true;
  const std::scoped_lock lock(lock_);
  return is_idle(memory, access);
}

void Device::wait_for(const Memory& memory, Access access) {
  if (!info_.is_asynchronous()) return;
  std::unique_lock lock(lock_);
  const std::vector<Fence> fences = memory.hazards(access);
  lock.unlock();
  for (const Fence& fence : fences) fence.stream->wait_on_host(fence.timeline_value);
}

const LoadedKernel& Device::load(const kernels::KernelInfo& kernel, std::uint32_t variant,
                                 std::uint32_t group) {
  const auto variants = kernel.on_gpu();
  const auto code = std::ranges::find(variants, variant, &kernels::GpuCode::variant);
  if (code == variants.end())
    fail(ErrorCode::device, "the kernel {} has no variant {}", kernel.name, variant);
  const std::uint32_t threads = kernel.group != 0 ? kernel.group : group != 0 ? group : group_size(limits());
  const std::pair key(&*code, threads);
  const std::scoped_lock lock(lock_);
  if (!kernels_.contains(key))
    kernels_.emplace(key, make_kernel(kernel, *code, threads)).first->second->variant = variant;
  return *kernels_.at(key);
}

std::vector<const LoadedKernel*> Device::loaded_kernels() {
  const std::scoped_lock lock(lock_);
  std::vector<const LoadedKernel*> all;
  all.reserve(kernels_.size());
  for (const auto& [key, kernel] : kernels_) all.push_back(kernel.get());
  return all;
}

}  // namespace dsp
