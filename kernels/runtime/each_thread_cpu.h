// The CPU code of every kernel that has no NAME_cpu.h: it calls the device code for each thread of the tile.
// The compiler may make vectors of neighbouring threads. See `portable_cpu.h`.

template <class Arguments>
HWY_INLINE void run_cells(const Arguments& a, const GridTile& tile, uint first, uint end) {
  const uint group = tile.group;
  if (tile.has_group_per_cell) {
    for (uint cell = first; cell < end; ++cell) {
      for (uint local = 0; local < group; ++local) run_thread(a, cell * group + local, cell, local, group);
    }
  } else {
    for (uint cell = first; cell < end; ++cell) run_thread(a, cell, cell / group, cell % group, group);
  }
}

template <class Arguments>
HWY_INLINE void run(const Arguments& a, const Tile& part) {
  const auto& tile = static_cast<const GridTile&>(part);
  // Whole rows make one run of cells, which fills the vectors however few the columns are.
  const uint rows = tile.end_column - tile.first_column == tile.columns ? tile.end_row - tile.first_row : 1;
  for (uint row = tile.first_row; row < tile.end_row; row += rows)
    run_cells(a, tile, row * tile.columns + tile.first_column,
              (row + rows - 1) * tile.columns + tile.end_column);
}
