// CPU code of faults.k. Vectors across the channels rule out nearly all cells, and scalar code judges the
// rest.

void run(const FaultsArgs& a, const Tile& tile) {
  for (std::size_t row = tile.first_row; row < tile.end_row; ++row) {
    const auto first = static_cast<uint>(a.first + row * fault_cell);
    const bool is_opening = a.opens != 0 && row == 0;
    for_each_vector(tile.first_column, tile.end_column, [&](std::size_t channel, auto count) HWY_ATTR {
      const auto extremes = [&](std::size_t start, Vector& lowest, Vector& highest) HWY_ATTR {
        lowest = highest = load(a.x, start * a.channels + channel, count);
        UNROLL for (std::size_t step = fault_step; step < fault_cell; step += fault_step) {
          const Vector value =
              load(a.x, std::min<std::size_t>(start + step, a.frames - 1) * a.channels + channel, count);
          lowest = hn::Min(lowest, value);
          highest = hn::Max(highest, value);
        }
      };
      auto is_suspect = hn::FirstN(floats, count);
      if (!is_opening) {
        Vector lowest, highest, lowest_before, highest_before;
        extremes(first, lowest, highest);
        extremes(first - fault_cell, lowest_before, highest_before);
        const auto limit = [&](std::size_t which)
                               HWY_ATTR { return load(a.limits, which * a.channels + channel, count); };
        const auto may_be_flat =
            hn::Min(highest - lowest, highest_before - lowest_before) <= limit(0) + limit(0);
        is_suspect = hn::And(is_suspect, hn::Or(may_be_flat, hn::Or(lowest <= limit(1) + limit(3),
                                                                    highest >= limit(2) - limit(3))));
      }
      for_each_true(is_suspect, channel,
                    [&](std::size_t one) { judge_cell(a, first, static_cast<uint>(one)); });
    });
  }
}
