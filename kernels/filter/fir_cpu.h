// CPU code of fir.k. Vectors run across channels, and the sums of several periods stay in registers.

#include "kernels/copy/widen_cpu.h"

/// Sized for the register file: instruction sets with the widest vectors have 32 registers, and the others
/// 16.
inline constexpr std::size_t periods_at_once = lanes == widest_vector ? 16 : 10,
                             max_taps_at_once = lanes == widest_vector ? 8 : 4;

struct Place {
  std::size_t source, weight, target, tap, channel;
};

template <std::size_t periods, std::size_t step, bool is_per_channel, class Count>
HWY_INLINE void sum_taps(const FirArgs& a, Place at, Count count) {
  const std::size_t pitch = std::size_t{a.down} * a.channels, width = std::size_t{a.up} * a.channels;
  std::size_t tap = at.tap, branch = at.source + at.channel, source = branch + tap * pitch;
  UNROLL for (std::size_t n = 0; n < periods; ++n) prefetch(a.x, branch + (a.taps + periods + n) * pitch);
  Vector sums[periods];
  UNROLL for (Vector& sum : sums) sum = hn::Zero(floats);
  for (std::size_t entry = at.weight + a.first_tap; entry < at.weight + a.end_tap; entry += step) {
    Vector weights[step];
    UNROLL for (std::size_t k = 0; k < step; ++k) {
      weights[k] =
          is_per_channel ? load(a.weights, (entry + k) * a.table + at.channel) : splat(a.weights[entry + k]);
    }
    UNROLL for (std::size_t n = 0; n < periods + step - 1; ++n) {
      const Vector x = load(a.x, source + n * pitch, count);
      UNROLL for (std::size_t k = 0; k < step; ++k) {
        if (n >= k && n - k < periods) sums[n - k] = hn::MulAdd(weights[k], x, sums[n - k]);
      }
    }
    source += step * pitch;
    tap += step;
    if (tap == a.taps) {
      tap = 0;
      source = branch += a.channels;
    }
  }
  const FloatsOut y = a.y.sub(at.target + at.channel);
  if (a.first_tap != 0) {
    UNROLL for (std::size_t n = 0; n < periods; ++n) sums[n] += load(y, n * width, count);
  }
  UNROLL for (std::size_t n = 0; n < periods; ++n) {
    prefetch(y, (n + periods) * width);
    store(y, n * width, sums[n], count);
  }
}

template <std::size_t periods, std::size_t step, bool is_per_channel>
HWY_NOINLINE void sum_periods(const FirArgs a, std::size_t period, std::size_t first, std::size_t end) {
  for (std::size_t slot = first / a.channels; slot * a.channels < end; ++slot) {
    const std::size_t place = a.start + slot * a.down, before = slot * a.channels;
    Place at{(period * a.down + place / a.up + a.first_tap / a.taps) * a.channels,
             place % a.up * a.branches * a.taps, period * a.up * a.channels + before, a.first_tap % a.taps};
    for_each_vector(std::max(first, before) - before, std::min<std::size_t>(end - before, a.channels),
                    [&](std::size_t channel, auto count) HWY_ATTR {
                      at.channel = channel;
                      sum_taps<periods, step, is_per_channel>(a, at, count);
                    });
  }
}

template <std::size_t step, bool is_per_channel>
void sum_tile(const FirArgs& a, const Tile& tile) {
  const std::size_t width = std::size_t{a.up} * a.channels,
                    whole = std::min<std::size_t>(tile.end_row, a.count / width);
  std::size_t period = tile.first_row;
  for (; period + periods_at_once <= whole; period += periods_at_once)
    sum_periods<periods_at_once, step, is_per_channel>(a, period, tile.first_column, tile.end_column);
  // The last batch may overlap the previous one, provided that it overwrites `y` rather than adding to it.
  if (a.first_tap == 0 && period > tile.first_row && period < whole) {
    sum_periods<periods_at_once, step, is_per_channel>(a, whole - periods_at_once, tile.first_column,
                                                       tile.end_column);
    period = whole;
  }
  for (; period < tile.end_row; ++period) {
    const std::size_t end = std::min<std::size_t>(tile.end_column, a.count - period * width);
    if (tile.first_column < end) sum_periods<1, 1, is_per_channel>(a, period, tile.first_column, end);
  }
}

void run(const FirArgs& a, const Tile& tile) {
  const std::size_t span = (a.taps - 1) * a.down + a.branches;
  const Sliding sliding{fir_run, a.up, a.down, (a.start + (a.up - 1) * std::size_t{a.down}) / a.up + span,
                        a.first_tap != 0};
  widened(a, tile, sliding, [](const FirArgs& wide, const Tile& part) HWY_ATTR {
    const uint step = wide.taps % max_taps_at_once == 0 ? max_taps_at_once : wide.taps % 4 == 0 ? 4 : 1;
    with_constant<1, 4, max_taps_at_once>(step, [&](auto taps) HWY_ATTR {
      return wide.table > 1 ? sum_tile<taps, true>(wide, part) : sum_tile<taps, false>(wide, part);
    });
  });
}
