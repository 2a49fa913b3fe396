// CPU code of ramp.k. Vectors run across channels.

void run(const RampArgs& a, const Tile& tile) {
  for (std::size_t frame = tile.first_row; frame < tile.end_row; ++frame) {
    const Vector along = splat(static_cast<float>(a.skipped + frame + 1) / a.steps);
    for_each_vector(tile.first_column, tile.end_column, [&](std::size_t channel, auto count) HWY_ATTR {
      const Vector left = load(a.left, channel, count),
                   line = hn::MulAdd(along, load(a.right, channel, count) - left, left);
      store(a.y, frame * a.channels + channel, a.mutes != 0 ? hn::Zero(floats) : line, count);
    });
  }
}
