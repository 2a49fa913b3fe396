// CPU code of faults.k. Vectors across the channels rule out nearly all cells, and scalar code judges the
// rest.

void run(const FaultsArgs& a, const Tile& tile) {
  for (std::size_t row = tile.first_row; row < tile.end_row; ++row) {
    const auto first = static_cast<uint>(a.first + row * fault_cell);
    const bool is_opening = cells_before(a, first) == 0;
    if (a.leader >= tile.first_column && a.leader < tile.end_column) find_dropout(a, first);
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
        Vector low, high, low_before, high_before, low_earliest, high_earliest;
        extremes(first, low, high);
        extremes(first - fault_cell, low_before, high_before);
        extremes(first - 2 * fault_cell, low_earliest, high_earliest);
        const auto limit = [&](std::size_t which)
                               HWY_ATTR { return load(a.limits, which * a.channels + channel, count); };
        const Vector tolerance = limit(limit_equal), near = limit(limit_near);
        const auto may_be_flat = hn::Min(high - low, high_before - low_before) <= tolerance + tolerance;
        const auto may_jump =
            hn::Max(low - high_earliest, low_earliest - high) >
            (high_earliest - low_earliest) + (high - low) + splat(fault_least_jump) * tolerance;
        const auto may_saturate = hn::Or(low <= limit(limit_low) + near, high >= limit(limit_high) - near);
        is_suspect = hn::And(is_suspect, hn::Or(hn::Or(may_be_flat, may_jump), may_saturate));
      }
      for_each_true(is_suspect, channel,
                    [&](std::size_t one) { judge_cell(a, first, static_cast<uint>(one)); });
    });
  }
}
