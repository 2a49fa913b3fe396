// CPU code of run_sums.k. Vectors run across the channels, four at a time, so that their additions overlap.

template <std::size_t vectors, class Count>
HWY_INLINE void sum_columns(const RunSumsArgs& a, std::size_t row, std::size_t channel, Count count) {
  const std::size_t start = row * noise_run, first = std::max<std::size_t>(start, a.summed) - a.summed,
                    end = std::min<std::size_t>(start + noise_run - a.summed, a.frames);
  Vector sums[vectors];
  UNROLL for (std::size_t v = 0; v < vectors; ++v) sums[v] =
      start < a.summed ? load(a.sums, channel + v * lanes, count) : hn::Zero(floats);
  for (std::size_t frame = first; frame < end; ++frame) {
    UNROLL for (std::size_t v = 0; v < vectors; ++v) sums[v] +=
        hn::Abs(load(a.x, frame * a.channels + channel + v * lanes, count));
  }
  UNROLL for (std::size_t v = 0; v < vectors; ++v) {
    if (start + noise_run <= a.summed + a.frames) sums[v] *= load(a.scales, channel + v * lanes, count);
    store(a.sums, row * a.channels + channel + v * lanes, sums[v], count);
  }
}

void run(const RunSumsArgs& a, const Tile& tile) {
  for (std::size_t row = tile.first_row; row < tile.end_row; ++row) {
    std::size_t first = tile.first_column;
    for (; first + 4 * lanes <= tile.end_column; first += 4 * lanes) sum_columns<4>(a, row, first, Whole{});
    for_each_vector(first, tile.end_column, [&](std::size_t channel, auto count) HWY_ATTR {
      sum_columns<1>(a, row, channel, count);
    });
  }
}
