// Recycles buffers, so that a steady stream allocates nothing.
#pragma once

#include <cstddef>
#include <memory>

#include "core/device/buffer.h"

namespace dsp {

/// A buffer returns to the pool when its last view is released, on any thread. It may outlive the pool.
/// `take` may return a buffer that streams still use; that is safe, because every later access waits for
/// them.
class Pool {
 public:
  /// With a `rotation` of 1, the buffer released last is reused first, while it is still in cache. With n >
  /// 1, n buffers are used in turn, so that one can be filled while the others are in use.
  explicit Pool(Device& device, Space space = Space::device, std::size_t rotation = 1);

  template <class T>
  Buffer<T> take(std::size_t size) {
    return {take_bytes(Buffer<T>::bytes_for(size)), 0, size};
  }

 private:
  struct Shelf;
  std::shared_ptr<Memory> take_bytes(std::size_t bytes);

  std::shared_ptr<Shelf> shelf_;
};

}  // namespace dsp
