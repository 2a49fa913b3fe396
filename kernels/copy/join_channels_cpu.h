// CPU code of join_channels.k. A tile copies the frames whose first sample lies in it. An input with fewer
// channels than a vector has lanes is copied one channel at a time.

HWY_INLINE void copy_run(FloatsIn x, FloatsOut y, std::size_t y_pitch, std::size_t count, std::size_t first,
                         std::size_t end) {
  if (count < lanes) {
    for (std::size_t column = 0; column < count; ++column) {
      for (std::size_t frame = first; frame < end; ++frame)
        y.put(frame * y_pitch + column, x[frame * count + column]);
    }
    return;
  }
  for (std::size_t frame = first; frame < end; ++frame) {
    for (std::size_t next = 0; next < count; next += lanes) {
      // The last vector overlaps the one before.
      const std::size_t column = std::min(next, count - lanes);
      store(y, frame * y_pitch + column, load(x, frame * count + column));
    }
  }
}

void run(const JoinArgs& a, const Tile& tile) {
  const std::size_t width = a.left_count + a.right_count;
  const auto frame_at = [&](std::size_t row) {
    return std::min<std::size_t>((row * flat_tile + width - 1) / width, a.frames);
  };
  for (std::size_t row = tile.first_row; row < tile.end_row; ++row) {
    const std::size_t first = frame_at(row), end = frame_at(row + 1);
    copy_run(a.left, a.y, a.pitch, a.left_count, first, end);
    copy_run(a.right, a.y.sub(a.left_count), a.pitch, a.right_count, first, end);
  }
}
