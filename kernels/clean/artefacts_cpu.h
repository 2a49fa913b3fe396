// CPU code of artefacts.k. Vectors test the samples in memory order, and scalar code counts those that pass.

void run(const ArtefactsArgs& a, const Tile& tile) {
  const std::size_t skipped = a.halo + 1;
  std::size_t frame_end = 0, largest = 0, count = 0;
  const auto close_frame = [&] {
    if (std::exchange(count, 0) >= a.quorum) add_artefact(a, static_cast<uint>(largest));
  };
  const auto tally = [&](std::size_t index) {
    if (index >= frame_end) {
      close_frame();
      frame_end = (index / a.channels + 1) * a.channels;
    }
    if (count++ == 0 || std::abs(a.x[index]) > std::abs(a.x[largest])) largest = index;
  };
  for_each_sample_vector(
      (tile.first_row + skipped) * a.channels, (tile.end_row + skipped) * a.channels, a.channels,
      [&](std::size_t index, std::size_t channel, auto size) HWY_ATTR {
        const Vector value = load(a.x, index, size);
        const auto is_large =
            hn::And(hn::FirstN(floats, size), hn::Abs(value) >= load(a.amplitudes, channel));
        for_each_true(
            hn::And(is_large, hn::Abs(value - load(a.x, index - a.channels, size)) >= splat(a.slope)), index,
            tally);
      });
  close_frame();
}
