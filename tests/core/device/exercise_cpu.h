// The jobs of exercise.k. The CPU's streams do not overlap, so there is no need to idle.

/// Copies a short, constant number of elements.
template <std::size_t count, class T>
HWY_INLINE void copy(Slice<const T> from, Slice<T> to) {
  UNROLL for (std::size_t index = 0; index < count; ++index) to.put(index, from[index]);
}

void run(const ExerciseArgs& a, const Tile& tile) {
  if (a.job == exercise_slices) {
    uint words_between[8];
    const WordsOut between(words_between, 8);
    copy<4>(a.x.sub(a.amount, a.columns), between.sub(a.delay));
    return copy<4>(WordsIn(between.sub(a.delay)), a.y.sub(a.rows, 4));
  }
  for (std::size_t row = tile.first_row; row < tile.end_row; ++row) {
    if (a.job == exercise_sum_rows) {
      uint sum = 0;
      for (std::size_t column = 0; column < a.columns; ++column) sum += a.x[row * a.columns + column];
      a.y.put(row, sum);
      continue;
    }
    for_each_vector(row * a.columns + tile.first_column, row * a.columns + tile.end_column,
                    [&](std::size_t index, auto count) HWY_ATTR {
                      store(a.y, index, load(a.x, index, count) + hn::Set(words, a.amount), count);
                    });
  }
}
