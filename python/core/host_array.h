// Host memory that is filled without the GIL, and then becomes a NumPy array without a copy.
#pragma once

#include <span>

#include "python/core/calls.h"

namespace dsp::python {

class HostArray {
 public:
  /// Makes room for this many bytes in all. Pages that are never filled cost no memory.
  void reserve(std::size_t bytes);
  /// Adds uninitialised bytes at the end.
  std::span<std::byte> grow(std::size_t bytes);

  /// A one-dimensional array of uint8. It needs the GIL.
  [[nodiscard]] nb::object to_numpy() &&;

 private:
  std::shared_ptr<void> memory_;
  std::size_t size_ = 0, capacity_ = 0;
};

}  // namespace dsp::python
