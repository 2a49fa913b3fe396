// Runs a kernel with typed arguments:
//
//   Launch launch(stream);
//   launch.run(handle, {.x = launch.in(input), .y = launch.out(output), ...}, grid);
#pragma once

#include <array>
#include <cstdint>

#include "core/device/stream.h"
#include "kernels/runtime/slice.h"

namespace dsp {

/// Converts a count or an enumerator to a 32-bit kernel argument.
constexpr std::uint32_t word(auto value) { return static_cast<std::uint32_t>(value); }

/// The smallest built variant of a kernel that is at least `size`, or 0, its general variant, if none is.
inline std::uint32_t variant_for(const kernels::KernelInfo& kernel, std::size_t size) {
  for (const kernels::GpuCode& code : kernel.on_gpu()) {
    if (code.variant >= size) return code.variant;
  }
  return 0;
}

/// A kernel that is loaded on a device. It is valid as long as that device.
template <class Arguments>
class KernelHandle {
 public:
  KernelHandle(Device& device, const kernels::Kernel<Arguments>& kernel, std::uint32_t variant = 0,
               std::uint32_t group = 0)
      : loaded_(&device.load(kernel, variant, group)) {}
  [[nodiscard]] const LoadedKernel& loaded() const { return *loaded_; }

 private:
  const LoadedKernel* loaded_;
};

/// One launch. `in` and `out` record which memory the next `run` reads and writes, so that the stream can
/// order it after earlier work.
class Launch {
 public:
  explicit Launch(Stream& stream) : stream_(stream) {}

  template <class T>
  kernels::Slice<const T> in(const Buffer<T>& buffer) {
    return use(buffer, Access::read);
  }

  /// A buffer that the kernel writes, and may also read.
  template <class T>
  kernels::Slice<T> out(const Buffer<T>& buffer) {
    return use(buffer, Access::write);
  }

  template <class Arguments>
  void run(const KernelHandle<Arguments>& handle, const std::type_identity_t<Arguments>& arguments,
           const Grid& grid) {
    static_assert(kernels::checked || sizeof(Arguments) <= kernels::max_argument_bytes);
    stream_.launch(handle.loaded(), std::as_bytes(std::span(&arguments, 1)), grid,
                   std::span(uses_).first(std::exchange(use_count_, 0)));
  }

 private:
  template <class T>
  kernels::Slice<T> use(const Buffer<T>& buffer, Access access) {
    if (!buffer.memory()) return {};
    uses_.at(use_count_++) = {buffer.memory().get(), access, buffer.offset_bytes(),
                              buffer.offset_bytes() + buffer.bytes()};
    return {reinterpret_cast<T*>(buffer.memory()->address() + buffer.offset_bytes()), buffer.size()};
  }

  Stream& stream_;
  std::array<Stream::Use, kernels::max_argument_bytes / sizeof(void*)> uses_{};
  std::size_t use_count_ = 0;
};

}  // namespace dsp
