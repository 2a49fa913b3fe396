// Arrays of CuPy or PyTorch, as memory of the core's device.
#pragma once

#include "core/device/buffer.h"
#include "python/core/descriptions.h"

namespace dsp::python {

/// The name of the back end that takes an array with this DLPack device type. Throws if none does.
std::string_view backend_of_array(int dlpack_type);

/// The bytes of a DLPack capsule, which was made for the context's stream. They keep its array alive.
struct LentBytes {
  LentBytes(const nb::capsule& capsule, const Context& context);

  Bytes bytes;
};

/// An array that is filled without the GIL, like `HostArray`.
class DeviceArray {
 public:
  /// `allocate(size)` returns a new array of that many bytes, and its `LentBytes`.
  DeviceArray(Stream& stream, nb::object allocate)
      : stream_(&stream), allocate_(share(std::move(allocate))) {}

  /// Makes room for this many bytes in all.
  void reserve(std::size_t bytes);
  void append(const Bytes& bytes);
  /// Waits until the array is complete.
  void close();

  /// The part that was filled. It needs the GIL.
  [[nodiscard]] nb::object to_python() const;

 private:
  Stream* stream_;
  std::shared_ptr<const nb::object> allocate_, array_;
  Bytes room_;
  std::size_t size_ = 0;
};

}  // namespace dsp::python
