// CPU code of subtract_templates.k. Vectors run across each template's range of channels.

void run(const SubtractTemplatesArgs& a, const Tile& tile) {
  for (uint frame = tile.first_row; frame < tile.end_row; ++frame) {
    const std::size_t row = std::size_t{frame} * a.channels;
    for_each_vector(tile.first_column, tile.end_column, [&](std::size_t channel, auto count) HWY_ATTR {
      store(a.y, row + channel, load(a.x, row + channel, count), count);
    });
    for (uint spike = a.lists[3 * frame]; spike < a.lists[3 * frame + 1]; ++spike) {
      const uint entry = 3 * (a.frames + spike), range = a.lists[entry + 2];
      const FloatsIn shape = a.templates.sub(std::size_t{a.lists[entry] + frame} * a.channels);
      const Vector gain = splat(std::bit_cast<float>(a.lists[entry + 1]));
      for_each_vector(
          std::max(16 * (range & 0xffff), tile.first_column), std::min(16 * (range >> 16), tile.end_column),
          [&](std::size_t channel, auto count) HWY_ATTR {
            store(a.y, row + channel,
                  hn::NegMulAdd(gain, load(shape, channel, count), load(a.y, row + channel, count)), count);
          });
    }
  }
}
