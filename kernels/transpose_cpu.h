// A tile at a time, so that both sides stay in cache.

void run(const TransposeArgs& a, const Tile& tile) {
  const std::size_t end_column = std::min<std::size_t>(tile.end_column * transpose_tile, a.columns);
  const Frames frames(tile, transpose_tile, a.frames);
  for (std::size_t first = frames.first; first < frames.end; first += transpose_tile) {
    const std::size_t end = std::min<std::size_t>(first + transpose_tile, frames.end);
    for (std::size_t column = tile.first_column * transpose_tile; column < end_column; ++column) {
      const float centre = a.is_distance != 0 ? a.centres[column] : 0;
      for (std::size_t frame = first; frame < end; ++frame) {
        const float value = a.x[frame * a.channels + column];
        a.y.put(column * a.frames + frame, a.is_distance != 0 ? std::abs(value - centre) : value);
      }
    }
  }
}
