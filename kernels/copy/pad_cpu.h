// CPU code of pad.k. Vectors run across channels.

void run(const PadArgs& a, const Tile& tile) {
  for (uint frame = tile.first_row; frame < tile.end_row; ++frame) {
    const Mirror made = mirror_of(a, frame);
    for_each_vector(tile.first_column, tile.end_column, [&](std::size_t channel, auto count) HWY_ATTR {
      Vector value = hn::Zero(floats);
      for (std::size_t k = 0; k < 3; ++k)
        value += splat(made.weights[k]) * load(a.x, made.frames[k] * a.channels + channel, count);
      store(a.y, frame * a.channels + channel, value, count);
    });
  }
}
