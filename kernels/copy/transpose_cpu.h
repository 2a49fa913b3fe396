// CPU code of transpose.k. It moves one row of tiles at a time, as interleave.h does it.

void run(const TransposeArgs& a, const Tile& tile) {
  const uint first_column = tile.first_column * transpose_tile;
  const uint columns = std::min(tile.end_column * transpose_tile, a.columns) - first_column;
  const std::size_t tiles_down = (a.frames + transpose_tile - 1) / transpose_tile;
  for (std::size_t cell = tile.first_row; cell < tile.end_row; ++cell) {
    const std::size_t window = cell / tiles_down, first = cell % tiles_down * transpose_tile;
    const std::size_t frames = std::min<std::size_t>(transpose_tile, a.frames - first);
    const std::size_t row = window * a.columns + first_column, target = row * a.frames + first,
                      source = (window * a.hop + first) * a.channels + first_column;
    const std::size_t read = (frames - 1) * a.channels + columns,
                      written = std::size_t{columns - 1} * a.frames + frames;
    if (!a.x.holds(source, read) || !a.y.holds(target, written)) return;
    const InterleaveArgs move{
        .x = {reinterpret_cast<const std::byte*>(a.x.address(source)), read * sizeof(float)},
        .y = {reinterpret_cast<std::byte*>(a.y.address(target)), written * sizeof(float)},
        .channel_step = a.channels * sizeof(float),
        .frame_step = a.frames * sizeof(float),
        .sample_bytes = sizeof(float)};
    interleave.on_cpu(&move, {0, columns, 0, static_cast<uint>(frames)});
    for (std::size_t column = 0; a.is_distance != 0 && column < columns; ++column) {
      const FloatsOut to = a.y.sub(target + column * a.frames);
      const Vector median = splat(a.medians[row + column]);
      for_each_vector(0, frames, [&](std::size_t frame, auto count) HWY_ATTR {
        store(to, frame, hn::Abs(load(to, frame, count) - median), count);
      });
    }
  }
}
