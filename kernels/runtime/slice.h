// A kernel's view of a buffer, as host C++ sees it. `portable.h` has the GPU's side.
//
// It is a bare pointer, except with `checked_kernels`: then it knows its size, and an access out of range
// touches nothing and is reported.
#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>

namespace dsp::kernels {

#ifdef DSP_CHECKED_KERNELS
inline constexpr bool checked = true;
#else
inline constexpr bool checked = false;
#endif

/// Set by an access out of range on this thread, and cleared by whoever runs the kernel.
inline thread_local bool out_of_range = false;

template <class T>
class Slice {
 public:
  using Value = std::remove_const_t<T>;

  Slice() = default;
  Slice(T* data, [[maybe_unused]] std::size_t size) : data_(data) {
    if constexpr (checked) size_ = size;
  }
  operator Slice<const T>() const { return {data_, size()}; }

  /// `count` elements from `first` on, clamped to this slice.
  [[nodiscard]] Slice sub(std::size_t first, std::size_t count = ~std::size_t{0}) const {
    if constexpr (checked) first = std::min(first, size());
    return {data_ + first, std::min(count, size() - first)};
  }

  /// Whether `count` elements from `first` on may be touched. Ask before using `address`.
  [[nodiscard]] bool holds([[maybe_unused]] std::size_t first, [[maybe_unused]] std::size_t count) const {
    if constexpr (checked) {
      if (first > size() || count > size() - first) {
        out_of_range = true;
        return false;
      }
    }
    return true;
  }
  [[nodiscard]] T* address(std::size_t index) const { return data_ + index; }

  Value operator[](std::size_t index) const { return holds(index, 1) ? data_[index] : Value{}; }
  void put(std::size_t index, Value value) const {
    if (holds(index, 1)) data_[index] = value;
  }

 private:
  struct Unknown {
    operator std::size_t() const { return ~std::size_t{0}; }
    Unknown& operator=(std::size_t /*size*/) { return *this; }
  };
  [[nodiscard]] std::size_t size() const { return size_; }

  T* data_ = nullptr;
  [[no_unique_address]] std::conditional_t<checked, std::size_t, Unknown> size_{};
};

}  // namespace dsp::kernels
