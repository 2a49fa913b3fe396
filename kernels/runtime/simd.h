// Vector loads, stores, loops and prefetching for the CPU kernels, on top of Highway. `dispatch.cpp.in`
// includes this once for each instruction set, so it has no include guard.

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, widest_vector>;
using Ints = hn::RebindToSigned<Floats>;
using Words = hn::RebindToUnsigned<Floats>;
using Vector = hn::Vec<Floats>;

inline constexpr Floats floats;
inline constexpr Ints ints;
inline constexpr Words words;
inline constexpr std::size_t lanes = hn::MaxLanes(floats);
inline constexpr float infinity = std::numeric_limits<float>::infinity();

HWY_INLINE Vector splat(float value) { return hn::Set(floats, value); }

/// Passed as a `count`, this compiles to a full-vector access with no run-time test.
using Whole = std::integral_constant<std::size_t, lanes>;

/// Loads `count` elements, at most `lanes`, and zeroes the remaining lanes.
template <class T>
HWY_INLINE auto load(Slice<T> from, std::size_t index, std::size_t count = lanes) {
  const hn::Rebind<std::remove_const_t<T>, Floats> tag;
  if (!from.holds(index, count)) return hn::Zero(tag);
  if (HWY_LIKELY(count == lanes)) return hn::LoadU(tag, from.address(index));
#if HWY_MEM_OPS_MIGHT_FAULT
  std::remove_const_t<T> part[lanes] = {};
  std::memcpy(part, from.address(index), count * sizeof(T));
  return hn::LoadU(tag, part);
#else
  return hn::MaskedLoad(hn::FirstN(tag, count), tag, from.address(index));
#endif
}

template <class T, class V>
HWY_INLINE void store(Slice<T> to, std::size_t index, V values, std::size_t count = lanes) {
  const hn::Rebind<T, Floats> tag;
  if (!to.holds(index, count)) return;
  if (HWY_LIKELY(count == lanes)) return hn::StoreU(values, tag, to.address(index));
#if HWY_MEM_OPS_MIGHT_FAULT
  T part[lanes];
  hn::StoreU(values, tag, part);
  std::memcpy(to.address(index), part, count * sizeof(T));
#else
  hn::BlendedStore(values, hn::FirstN(tag, count), tag, to.address(index));
#endif
}

/// Prefetches a cache line. Unless `T` is const it prefetches for writing, which also takes the line from
/// other cores' caches.
template <class T>
HWY_INLINE void prefetch_line(std::uintptr_t address) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  // The compiler would emit this only with an option that Highway's targets lack.
  if constexpr (!std::is_const_v<T>) {
    asm volatile("prefetchw (%0)" : : "r"(address));
    return;
  }
#endif
  __builtin_prefetch(reinterpret_cast<const void*>(address), !std::is_const_v<T>, 2);
}

/// Prefetches an element, for strided access that the hardware prefetcher does not predict. The index may lie
/// beyond the slice.
template <class T>
HWY_INLINE void prefetch(Slice<T> slice, std::size_t index) {
  prefetch_line<T>(reinterpret_cast<std::uintptr_t>(slice.address(0)) + index * sizeof(T));
}

/// Prefetches a range of memory, one cache line for each `step`. A core stalls once about a dozen lines are
/// in flight, so a kernel spreads the steps through its arithmetic.
class Lookahead {
 public:
  template <class T>
  Lookahead(Slice<T> slice, std::size_t index, std::size_t count)
      : next_(reinterpret_cast<std::uintptr_t>(slice.address(0)) + index * sizeof(T)),
        end_(next_ + count * sizeof(T)) {}

  HWY_INLINE void step() {
    if (next_ >= end_) return;
    __builtin_prefetch(reinterpret_cast<const void*>(next_), 0, 2);
    next_ += line_bytes;
  }

 private:
  static constexpr std::size_t line_bytes = 64;
  std::uintptr_t next_, end_;
};

/// Calls `visit(index, count)` for each vector from `first` to `end`. The last may be partial.
template <class Visit>
HWY_INLINE void for_each_vector(std::size_t first, std::size_t end, const Visit& visit) {
  for (; first + lanes <= end; first += lanes) visit(first, Whole{});
  if (first < end) visit(first, end - first);
}

/// Calls `visit(index, channel, count)` for each vector of the samples `first` to `end`. Vectors cross frame
/// boundaries, so that any number of channels fills them. `channel` is the first lane's channel, at which a
/// full vector of per-channel constants can be loaded.
template <class Visit>
HWY_INLINE void for_each_sample_vector(std::size_t first, std::size_t end, std::size_t channels,
                                       const Visit& visit) {
  const std::size_t step = lanes % channels;
  std::size_t channel = first % channels;
  for_each_vector(first, end, [&](std::size_t index, auto count) HWY_ATTR {
    visit(index, channel, count);
    channel += step;
    if (channel >= channels) channel -= channels;
  });
}

/// The range of frames that a tile covers, when each row of the grid is `run` frames.
struct Frames {
  Frames(const Tile& tile, std::size_t run, std::size_t frames)
      : first(tile.first_row * run), end(std::min(tile.end_row * run, frames)) {}
  std::size_t first, end;
};

/// `for_each_sample_vector` over a tile of `Grid::per_sample`.
template <class Visit>
HWY_INLINE void for_each_sample_vector(const Tile& tile, Frames frames, std::size_t channels,
                                       const Visit& visit) {
  if (tile.end_column - tile.first_column == channels) {
    return for_each_sample_vector(frames.first * channels, frames.end * channels, channels, visit);
  }
  for (std::size_t row = frames.first * channels; row < frames.end * channels; row += channels) {
    for_each_sample_vector(row + tile.first_column, row + tile.end_column, channels, visit);
  }
}

/// Turns a run-time value into a compile-time one: calls `visit` with the constant among `Values` that equals
/// `value`.
template <uint... Values, class Visit>
HWY_INLINE void with_constant(uint value, const Visit& visit) {
  static_cast<void>(((value == Values && (visit(std::integral_constant<uint, Values>{}), true)) || ...));
}

/// Calls `visit(first + lane)` for each lane of the mask that is set.
template <class Visit>
HWY_INLINE void for_each_true(hn::Mask<Floats> mask, std::size_t first, const Visit& visit) {
  if (HWY_LIKELY(hn::AllFalse(floats, mask))) return;
  std::uint8_t bytes[8] = {};
  hn::StoreMaskBits(floats, mask, bytes);
  for (uint bits = bytes[0] | bytes[1] << 8; bits != 0; bits &= bits - 1)
    visit(first + std::countr_zero(bits));
}

/// Aligned, thread-local scratch memory. It is valid until this thread next asks for the same `which`.
template <int which>
FloatsOut scratch(std::size_t size) {
  thread_local std::vector<float> storage;
  if (storage.size() < size + widest_vector) storage.resize(size + widest_vector);
  const auto misalignment = reinterpret_cast<std::uintptr_t>(storage.data()) / sizeof(float) % widest_vector;
  return {storage.data() + (widest_vector - misalignment), size};
}
