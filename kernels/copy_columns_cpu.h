// The columns are few and scattered, so there is nothing to vectorise.

void run(const CopyColumnsArgs& a, const Tile& tile) {
  for (std::size_t frame = tile.first_row; frame < tile.end_row; ++frame) {
    for (std::size_t column = tile.first_column; column < tile.end_column; ++column) {
      const std::size_t index = frame * a.channels + a.columns[column];
      a.y.put(index, a.x[index]);
    }
  }
}
