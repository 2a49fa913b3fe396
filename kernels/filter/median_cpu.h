// CPU code of median.k. Vectors run across channels. A window of up to 9 frames stays in registers.

#include "kernels/copy/widen_cpu.h"

/// `fixed` is the width if that is known at compile time, else 0.
template <uint fixed, class Count>
HWY_INLINE void slide_down(const MedianArgs& a, std::size_t start, std::size_t frames, Count count) {
  const std::size_t width = fixed != 0 ? fixed : a.width;
  Vector sorted[fixed != 0 ? fixed : 255];
  for (std::size_t k = 0; k < width; ++k) sorted[k] = splat(infinity);
  for (std::size_t step = 0; step < frames + width - 1; ++step) {
    const std::size_t newest = start + step * a.channels;
    prefetch(a.x, newest + 2 * widest_vector);
    prefetch(a.y, newest - (width - 1) * a.channels + 2 * widest_vector);
    const Vector coming = load(a.x, newest, count);
    const Vector going = step < width ? splat(infinity) : load(a.x, newest - width * a.channels, count);
    Vector below = splat(-infinity);
    _Pragma("GCC unroll 8") for (std::size_t k = 0; k < width - 1; ++k) {
      const Vector staying = hn::IfThenElse(sorted[k] < going, sorted[k], sorted[k + 1]);
      sorted[k] = hn::Max(std::exchange(below, staying), hn::Min(staying, coming));
    }
    sorted[width - 1] = hn::Max(below, coming);
    if (step + 1 < width) continue;
    const Vector window_median = sorted[width / 2];
    store(
        a.y, newest - (width - 1) * a.channels,
        a.subtracts != 0 ? load(a.x, newest - width / 2 * a.channels, count) - window_median : window_median,
        count);
  }
}

void run(const MedianArgs& a, const Tile& tile) {
  widened(a, tile, {a.run, 1, 1, a.width}, [](const MedianArgs wide, const Tile& part) HWY_ATTR {
    const std::size_t stretch = wide.channels > lanes ? std::max(wide.run, 64U) : part.end_row;
    with_constant<0, 3, 5, 7, 9>(
        wide.width <= 9 && wide.width > 1 ? wide.width : 0, [&](auto fixed) HWY_ATTR {
          for (std::size_t frame = part.first_row; frame < part.end_row; frame += stretch) {
            for_each_vector(part.first_column, part.end_column,
                            [&](std::size_t channel, auto count) HWY_ATTR {
                              slide_down<fixed>(wide, frame * wide.channels + channel,
                                                std::min(stretch, part.end_row - frame), count);
                            });
          }
        });
  });
}
