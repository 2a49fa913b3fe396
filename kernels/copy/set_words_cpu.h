void run(const SetWordsArgs& a, const Tile& tile) {
  for (std::size_t index = tile.first_row; index < tile.end_row; ++index)
    a.y.put(index, a.copies != 0 ? a.x[index] : a.filling);
}
