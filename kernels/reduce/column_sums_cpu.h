// CPU code of column_sums.k. Vectors run across channels.

void run(const ColumnSumsArgs& a, const Tile& tile) {
  for (std::size_t row = tile.first_row; row < tile.end_row; ++row) {
    const std::size_t first = row * column_sums_run,
                      end = std::min<std::size_t>(first + column_sums_run, a.frames);
    for_each_vector(tile.first_column, tile.end_column, [&](std::size_t channel, auto count) HWY_ATTR {
      const Vector origin = load(a.x, channel, count);
      Vector sum = hn::Zero(floats);
      for (std::size_t frame = first; frame < end; ++frame)
        sum += load(a.x, frame * a.channels + channel, count) - origin;
      store(a.sums, row * a.channels + channel, sum, count);
    });
  }
}
