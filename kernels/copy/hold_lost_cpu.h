// CPU code of hold_lost.k. Vectors run across channels.

void run(const HoldLostArgs& a, const Tile& tile) {
  const uint count = a.not_finite[0];
  for (std::size_t frame = count == a.counted[tile.first_column] ? a.frames - 1 : 0; frame < a.frames;
       ++frame) {
    for_each_vector(tile.first_column, tile.end_column, [&](std::size_t channel, auto size) HWY_ATTR {
      const Vector values = load(a.y, frame * a.channels + channel, size);
      const Vector held = hn::IfThenElse(hn::IsFinite(values), values, load(a.held, channel, size));
      store(a.y, frame * a.channels + channel, held, size);
      store(a.held, channel, held, size);
    });
  }
  for (std::size_t channel = tile.first_column; channel < tile.end_column && a.ends_block != 0; ++channel)
    a.counted.put(channel, count);
}
