// CPU code of reduce.k. Vectors run across the columns.

#undef EACH_ITEM
#define EACH_ITEM for (std::size_t i = 0; i < items; ++i)

template <bool has_seconds, class Count>
HWY_INLINE void reduce_columns(const ReduceArgs& a, uint segment, std::size_t start, std::size_t column,
                               Count count) {
  Vector firsts[reduce_items], seconds[reduce_items], weights[reduce_items];
  const Vector weight = splat(a.weight);
  std::size_t items = 0, place = column;
  do {
    const std::size_t known = std::min<std::size_t>(count, a.samples - place);
    firsts[items] = load(a.firsts, start + place, known);
    seconds[items] = has_seconds               ? load(a.seconds, start + place, known)
                     : a.measure >= reduce_min ? firsts[items]
                                               : hn::Zero(floats);
    weights[items] = weight;
    if (has_seconds && place < a.heavier)
      weights[items] += hn::IfThenElseZero(hn::FirstN(floats, std::min(a.heavier - place, lanes)), splat(1));
    if (HWY_UNLIKELY(known < count)) {
      const auto is_known = hn::FirstN(floats, known);
      firsts[items] = hn::IfThenElse(is_known, firsts[items], firsts[0]);
      seconds[items] = hn::IfThenElse(is_known, seconds[items], seconds[0]);
      weights[items] = hn::IfThenElseZero(is_known, weights[items]);
    }
    ++items;
  } while ((place += a.width) < a.samples);

  COMBINE_ITEMS(Vector, splat, hn::Min, hn::Max, hn::Sqrt)
  const std::size_t target = std::size_t{segment} * a.width + column;
  store(a.first_results, target, first, count);
  if (a.finishes == 0) store(a.second_results, target, second, count);
}

/// Folds `rows` rows of `x` into the two numbers of each column. For the mean, the second is still a sum.
template <bool is_mean, std::size_t rows>
HWY_INLINE void fold_rows(FloatsIn x, std::size_t width, std::size_t columns, FloatsOut firsts,
                          FloatsOut seconds) {
  // Short rows are read in memory order, and long ones each as a stream of its own.
  const std::size_t ahead = width < 1024 ? std::max<std::size_t>(rows * width, 1024) : 128;
  for_each_vector(0, columns, [&](std::size_t column, auto count) HWY_ATTR {
    const Vector first = load(firsts, column), second = load(seconds, column);
    Vector lows[rows], highs[rows];
    UNROLL for (std::size_t row = 0; row < rows; ++row) {
      prefetch(x, row * width + column + ahead);
      lows[row] = load(x, row * width + column, count);
      highs[row] = is_mean ? lows[row] - first : lows[row];
    }
    UNROLL for (std::size_t row = rows - 1; row > 0; --row) {
      lows[row / 2] = hn::Min(lows[row / 2], lows[row]);
      highs[row / 2] = is_mean ? highs[row / 2] + highs[row] : hn::Max(highs[row / 2], highs[row]);
    }
    const auto is_known = hn::FirstN(floats, count);
    const auto known = [&](Vector made, Vector old)
                           HWY_ATTR { return count == lanes ? made : hn::IfThenElse(is_known, made, old); };
    if (!is_mean) store(firsts, column, known(hn::Min(first, lows[0]), first));
    store(seconds, column, known(is_mean ? second + highs[0] : hn::Max(second, highs[0]), second));
  });
}

/// A level for which `reduce_streams` holds. `x` starts at the first of the columns, which are results from
/// `target` on.
template <bool is_mean>
HWY_NOINLINE void stream_columns(const ReduceArgs& a, FloatsIn x, std::size_t first_column,
                                 std::size_t columns, std::size_t target) {
  constexpr std::size_t at_once = 4;
  const FloatsOut firsts = scratch<0>(columns + lanes), seconds = scratch<1>(columns + lanes);
  for_each_vector(0, columns, [&](std::size_t column, auto count) HWY_ATTR {
    const Vector first = load(x, column, count);
    store(firsts, column, first);
    store(seconds, column, is_mean ? hn::Zero(floats) : first);
  });

  // The first `longer` columns reach into one more row.
  const std::size_t rows = a.samples / a.width, rest = a.samples % a.width;
  const std::size_t longer = std::clamp(rest, first_column, first_column + columns) - first_column;
  std::size_t row = 0;
  for (; row + at_once <= rows; row += at_once)
    fold_rows<is_mean, at_once>(x.sub(row * a.width), a.width, columns, firsts, seconds);
  for (; row <= rows; ++row)
    fold_rows<is_mean, 1>(x.sub(row * a.width), a.width, row < rows ? columns : longer, firsts, seconds);

  for_each_vector(0, columns, [&](std::size_t column, auto count) HWY_ATTR {
    Vector first = load(firsts, column), second = load(seconds, column);
    if (is_mean) {
      const auto is_longer = hn::FirstN(floats, std::clamp(longer, column, column + lanes) - column);
      second /= splat(static_cast<float>(rows)) + hn::IfThenElseZero(is_longer, splat(1));
    }
    if (a.finishes == 0) {
      store(a.second_results, target + column, second, count);
    } else if (a.measure != reduce_min) {
      first = is_mean ? first + second : a.measure == reduce_max ? second : second - first;
    }
    store(a.first_results, target + column, first, count);
  });
}

void run(const ReduceArgs& a, const Tile& tile) {
  for (uint segment = tile.first_row; segment < tile.end_row; ++segment) {
    const std::size_t start = std::size_t{first_frame_of(a.segments, segment)} * a.channels;
    if (reduce_streams(a)) {
      const auto stream = a.measure == reduce_mean ? stream_columns<true> : stream_columns<false>;
      stream(a, a.firsts.sub(start + tile.first_column), tile.first_column,
             tile.end_column - tile.first_column, std::size_t{segment} * a.width + tile.first_column);
      continue;
    }
    for_each_vector(tile.first_column, tile.end_column, [&](std::size_t column, auto count) HWY_ATTR {
      if (a.has_seconds != 0) return reduce_columns<true>(a, segment, start, column, count);
      reduce_columns<false>(a, segment, start, column, count);
    });
  }
}
