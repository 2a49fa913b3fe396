// CPU code of matching_pursuit.k. After the first rounds few cells change, so the subtraction visits only the
// cells that an accepted spike overlaps.

void run(const MatchingPursuitArgs& arguments, const Tile& tile) {
  const MatchingPursuitArgs a = arguments;
  const uint rows = (a.frames + a.tile - 1) / a.tile;
  std::vector<char> is_due(a.units, 1);
  for (uint row = tile.first_row; row < tile.end_row; ++row) {
    if (a.task == pursuit_subtract) {
      std::ranges::fill(is_due, 0);
      for_each_vector(
          std::size_t{row > 0 ? row - 1 : 0} * a.units, std::size_t{std::min(row + 2, rows)} * a.units,
          [&](std::size_t first, auto count) HWY_ATTR {
            for_each_true(load(a.gains, first, count) > hn::Zero(floats), first, [&](std::size_t cell) {
              for (uint entry = a.starts[cell % a.units], end = a.starts[cell % a.units + 1]; entry < end;
                   ++entry)
                is_due[a.others[entry]] = 1;
            });
          });
    }
    for (uint unit = tile.first_column; unit < tile.end_column; ++unit) {
      if (is_due[unit] != 0) pursue(a, row, unit);
    }
  }
}
