// CPU code of crossfade.k. Vectors run across channels.

void run(const CrossfadeArgs& a, const Tile& tile) {
  const Vector period = splat(a.period);
  const auto wrapped = [&](Vector values) HWY_ATTR {
    return a.period > 0 ? hn::NegMulAdd(period, hn::Round(values / period), values) : values;
  };
  for (std::size_t frame = tile.first_row; frame < tile.end_row; ++frame) {
    const Vector weight = splat(crossfade_weight(a, static_cast<uint>(frame)));
    for_each_vector(tile.first_column, tile.end_column, [&](std::size_t channel, auto count) HWY_ATTR {
      const std::size_t index = frame * a.channels + channel;
      const Vector from = load(a.from, index, count), to = load(a.to, index, count);
      store(a.y, index,
            hn::IfThenElse(from == to, from, wrapped(hn::MulAdd(weight, wrapped(to - from), from))), count);
    });
  }
}
