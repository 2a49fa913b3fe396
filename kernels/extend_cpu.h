// Vectors run across channels.

void run(const ExtendArgs& a, const Tile& tile) {
  const std::size_t edge = a.is_odd != 0 && a.is_before == 0 ? a.frames : 0;
  for (std::size_t frame = tile.first_row; frame < tile.end_row; ++frame) {
    const std::size_t mirrored = a.frames - 1 + a.is_before - frame;
    for_each_vector(tile.first_column, tile.end_column, [&](std::size_t channel, auto count) HWY_ATTR {
      Vector value = load(a.x, edge * a.channels + channel, count);
      if (a.is_odd != 0) value = value + value - load(a.x, mirrored * a.channels + channel, count);
      store(a.y, frame * a.channels + channel, value, count);
    });
  }
}
