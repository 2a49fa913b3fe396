// CPU code of reference.k. Vectors run along time, so that a sorting network sorts a set in many frames at
// once. Each batch of frames is transposed once, up front, because a channel may belong to several sets.

inline constexpr std::size_t batch = 32;
struct alignas(64) Column {
  float at[batch];
};

HWY_INLINE void order(Column& low, Column& high) {
  UNROLL for (std::size_t n = 0; n < batch; n += lanes) {
    const Vector p = hn::Load(floats, low.at + n), q = hn::Load(floats, high.at + n);
    hn::Store(hn::Min(p, q), floats, low.at + n);
    hn::Store(hn::Max(p, q), floats, high.at + n);
  }
}

/// Batcher's merge exchange sort: a sorting network for any size.
HWY_INLINE void sort_columns(Column* columns, std::size_t size) {
  const std::size_t top = std::bit_ceil(size) / 2;
  for (std::size_t bit = top; bit > 0; bit /= 2) {
    for (std::size_t span = top, distance = bit, side = 0;; distance = span - bit, span /= 2, side = bit) {
      // The places whose `bit` equals `side`.
      for (std::size_t place = side; place + distance < size; place = (((place | bit) + 1) & ~bit) | side)
        order(columns[place], columns[place + distance]);
      if (span == bit) break;
    }
  }
}

HWY_INLINE Column statistic_of(const ReferenceArgs& a, WordsIn members, std::size_t size,
                               const Column* channels, Column* sorted) {
  Column estimate{};
  if (size == 0) return estimate;
  if (a.statistic == statistic_mean) {
    // Partial sums of 256 members keep the mean of a large set accurate.
    for (std::size_t first = 0; first < size; first += 256) {
      Vector sums[batch / lanes];
      UNROLL for (Vector& sum : sums) sum = hn::Zero(floats);
      for (std::size_t place = first; place < std::min(first + 256, size); ++place) {
        UNROLL for (std::size_t v = 0; v < batch / lanes; ++v) sums[v] +=
            hn::Load(floats, channels[members[place]].at + v * lanes);
      }
      UNROLL for (std::size_t v = 0; v < batch / lanes; ++v) {
        float* const total = estimate.at + v * lanes;
        hn::Store(hn::Load(floats, total) + sums[v] / splat(static_cast<float>(size)), floats, total);
      }
    }
    return estimate;
  }
  for (std::size_t place = 0; place < size; ++place) sorted[place] = channels[members[place]];
  sort_columns(sorted, size);
  const Rank rank = median_rank(static_cast<uint>(size), a.statistic);
  UNROLL for (std::size_t n = 0; n < batch; n += lanes) {
    hn::Store(VALUE_AT(rank, splat, hn::Load(floats, sorted[rank.place - 1].at + n),
                       hn::Load(floats, sorted[rank.place].at + n)),
              floats, estimate.at + n);
  }
  return estimate;
}

void run(const ReferenceArgs& a, const Tile& tile) {
  auto* const channels = reinterpret_cast<Column*>(scratch<0>(2 * batch * a.channels).address(0));
  for (std::size_t frame = tile.first_row; frame < tile.end_row; frame += batch) {
    const std::size_t frames = std::min<std::size_t>(batch, tile.end_row - frame);
    const FloatsIn x = a.x.sub(frame * a.channels);
    const FloatsOut y = a.y.sub(frame * a.channels);
    for (std::size_t channel = 0; channel < a.channels; ++channel) {
      for (std::size_t n = 0; n < frames; ++n) channels[channel].at[n] = x[n * a.channels + channel];
    }
    for (std::size_t set = tile.first_column; set < tile.end_column; ++set) {
      const std::size_t first = a.starts[2 * set], targets = a.starts[2 * set + 1];
      const Column estimate =
          statistic_of(a, a.lists.sub(first), targets - first, channels, channels + a.channels);
      for (std::size_t place = targets, end = a.starts[2 * set + 2]; place < end; ++place) {
        const std::size_t channel = a.lists[place];
        for (std::size_t n = 0; n < frames; ++n)
          y.put(n * a.channels + channel, channels[channel].at[n] - estimate.at[n]);
      }
    }
  }
}
