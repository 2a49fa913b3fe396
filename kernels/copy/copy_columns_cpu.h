// CPU code of copy_columns.k. The samples are scattered, so there is nothing to vectorise.

void run(const CopyColumnsArgs& a, const Tile& tile) {
  for (uint frame = tile.first_row; frame < tile.end_row; ++frame) {
    const std::size_t source = picked_frame(a, frame);
    for (std::size_t entry = tile.first_column; entry < tile.end_column; ++entry) {
      const std::size_t channel = a.columns[2 * entry];
      a.y.put(frame * a.channels + channel, a.x[(source + a.columns[2 * entry + 1]) * a.channels + channel]);
    }
  }
}
