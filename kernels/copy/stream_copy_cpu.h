// CPU code of stream_copy.k. Each tile copies one contiguous part of the buffer.

void run(const StreamCopyArgs& a, const Tile& tile) {
  const auto border = [&](std::size_t row) { return row * a.count / a.threads; };
  for_each_vector(border(tile.first_row), border(tile.end_row), [&](std::size_t index, auto count) HWY_ATTR {
    store(a.y, index, load(a.x, index, count), count);
  });
}
