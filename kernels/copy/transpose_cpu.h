// CPU code of transpose.k. It works on one square tile at a time, so that input and output both stay in
// cache.

void run(const TransposeArgs& a, const Tile& tile) {
  const std::size_t end_column = std::min<std::size_t>(tile.end_column * transpose_tile, a.columns);
  const std::size_t tiles_down = (a.frames + transpose_tile - 1) / transpose_tile;
  for (std::size_t cell = tile.first_row; cell < tile.end_row; ++cell) {
    const std::size_t window = cell / tiles_down, first = cell % tiles_down * transpose_tile;
    const std::size_t end = std::min<std::size_t>(first + transpose_tile, a.frames);
    for (std::size_t column = tile.first_column * transpose_tile; column < end_column; ++column) {
      const std::size_t row = window * a.columns + column;
      const FloatsIn from = a.x.sub(window * a.hop * a.channels + column);
      const FloatsOut to = a.y.sub(row * a.frames);
      if (a.is_distance == 0) {
        for (std::size_t frame = first; frame < end; ++frame) to.put(frame, from[frame * a.channels]);
      } else {
        const float median = a.medians[row];
        for (std::size_t frame = first; frame < end; ++frame)
          to.put(frame, std::abs(from[frame * a.channels] - median));
      }
    }
  }
}
