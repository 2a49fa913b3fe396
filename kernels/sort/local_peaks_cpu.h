// CPU code of local_peaks.k.

void run(const LocalPeaksArgs& a, const Tile& tile) {
  for (uint frame = tile.first_row; frame < tile.end_row; ++frame) {
    for_each_vector(tile.first_column, tile.end_column, [&](std::size_t first, auto count) HWY_ATTR {
      for_each_true(hn::Abs(load(a.x, std::size_t{frame} * a.columns + first, count)) > splat(a.threshold),
                    first, [&](std::size_t column) HWY_ATTR { test_local_peak(a, frame, column); });
    });
  }
}
