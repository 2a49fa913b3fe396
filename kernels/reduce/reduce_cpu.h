// CPU code of reduce.k. Vectors run across the columns.

#undef EACH_ITEM
#define EACH_ITEM for (std::size_t i = 0; i < items; ++i)

/// A level above the first.
template <class Count>
HWY_INLINE void reduce_columns(const ReduceArgs& a, uint segment, std::size_t start, std::size_t column,
                               Count count) {
  Vector firsts[reduce_items], seconds[reduce_items], weights[reduce_items];
  const Vector weight = splat(a.weight);
  std::size_t items = 0, place = column;
  do {
    const std::size_t known = std::min<std::size_t>(count, a.samples - place);
    firsts[items] = load(a.firsts, start + place, known);
    seconds[items] = load(a.seconds, start + place, known);
    weights[items] = weight;
    if (place < a.heavier)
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

/// What the first level knows of a column so far.
struct Folded {
  /// The minimum, or else the first sample.
  FloatsOut firsts;
  /// The maximum, or for the mean the sum of the samples less the first, or the sum of squared deviations.
  FloatsOut seconds;
  /// With the deviations, the mean of the samples less the first.
  FloatsOut means;
};

/// Folds `rows` rows of `x`, from `first_row` on. `measure` is `reduce_range`, `reduce_mean` or `reduce_std`.
template <uint measure, std::size_t rows>
HWY_INLINE void fold_rows(FloatsIn x, std::size_t first_row, std::size_t width, std::size_t columns,
                          const Folded& folded) {
  // Short rows are read in memory order, and long ones each as a stream of its own.
  const std::size_t ahead = width < 1024 ? std::max<std::size_t>(rows * width, 1024) : 128;
  const float share = static_cast<float>(rows) / static_cast<float>(first_row + rows);
  for_each_vector(0, columns, [&](std::size_t column, auto count) HWY_ATTR {
    const auto replace = [&](FloatsOut numbers, Vector made) HWY_ATTR {
      store(numbers, column,
            count == lanes ? made : hn::IfThenElse(hn::FirstN(floats, count), made, load(numbers, column)));
    };
    const Vector first = load(folded.firsts, column), second = load(folded.seconds, column);
    Vector values[rows];
    UNROLL for (std::size_t row = 0; row < rows; ++row) {
      const std::size_t index = (first_row + row) * width + column;
      prefetch(x, index + ahead);
      values[row] = measure == reduce_range ? load(x, index, count) : load(x, index, count) - first;
    }
    Vector low = values[0], high = low, sum = low;
    UNROLL for (std::size_t row = 1; row < rows; ++row) {
      low = hn::Min(low, values[row]);
      high = hn::Max(high, values[row]);
      sum += values[row];
    }
    if constexpr (measure == reduce_range) {
      replace(folded.firsts, hn::Min(first, low));
      replace(folded.seconds, hn::Max(second, high));
    } else if constexpr (measure == reduce_mean) {
      replace(folded.seconds, second + sum);
    } else {
      // The update of Chan, Golub and LeVeque: the rows' own deviations, and the step between the two means.
      const Vector old = load(folded.means, column), mean = sum * splat(1.0F / rows), step = mean - old;
      Vector squares = step * step * splat(static_cast<float>(first_row) * share);
      UNROLL for (const Vector& value : values) squares = hn::MulAdd(value - mean, value - mean, squares);
      replace(folded.means, hn::MulAdd(step, splat(share), old));
      replace(folded.seconds, second + squares);
    }
  });
}

/// The first level. `x` starts at the first of the columns, which are results from `target` on.
template <uint measure>
HWY_NOINLINE void stream_columns(const ReduceArgs& a, FloatsIn x, std::size_t first_column,
                                 std::size_t columns, std::size_t target) {
  constexpr std::size_t at_once = 4;
  const Folded folded{scratch<0>(columns + lanes), scratch<1>(columns + lanes), scratch<2>(columns + lanes)};
  for_each_vector(0, columns, [&](std::size_t column, auto count) HWY_ATTR {
    const Vector first = load(x, column, count);
    store(folded.firsts, column, first);
    store(folded.seconds, column, measure == reduce_range ? first : hn::Zero(floats));
    if (measure == reduce_std) store(folded.means, column, hn::Zero(floats));
  });

  // The first `longer` columns reach into one more row.
  const std::size_t width = a.width, rows = a.samples / width, rest = a.samples % width;
  const std::size_t longer = std::clamp(rest, first_column, first_column + columns) - first_column;
  std::size_t row = 0;
  for (; row + at_once <= rows; row += at_once) fold_rows<measure, at_once>(x, row, width, columns, folded);
  for (; row <= rows; ++row) fold_rows<measure, 1>(x, row, width, row < rows ? columns : longer, folded);

  for_each_vector(0, columns, [&](std::size_t column, auto count) HWY_ATTR {
    Vector first = load(folded.firsts, column), second = load(folded.seconds, column);
    if (measure != reduce_range) {
      const auto is_longer = hn::FirstN(floats, std::clamp(longer, column, column + lanes) - column);
      second /= splat(static_cast<float>(rows)) + hn::IfThenElseZero(is_longer, splat(1));
    }
    if (measure == reduce_std) first += load(folded.means, column);
    if (a.finishes == 0) {
      store(a.second_results, target + column, second, count);
    } else if (measure == reduce_std) {
      first = hn::Sqrt(a.measure == reduce_rms ? hn::MulAdd(first, first, second) : second);
    } else if (a.measure != reduce_min) {
      first = measure == reduce_mean ? first + second : a.measure == reduce_max ? second : second - first;
    }
    store(a.first_results, target + column, first, count);
  });
}

void run(const ReduceArgs& a, const Tile& tile) {
  const auto stream = a.measure == reduce_mean  ? stream_columns<reduce_mean>
                      : a.measure >= reduce_min ? stream_columns<reduce_range>
                                                : stream_columns<reduce_std>;
  for (uint segment = tile.first_row; segment < tile.end_row; ++segment) {
    const std::size_t start = std::size_t{first_frame_of(a.segments, segment)} * a.channels;
    if (a.has_seconds == 0) {
      stream(a, a.firsts.sub(start + tile.first_column), tile.first_column,
             tile.end_column - tile.first_column, std::size_t{segment} * a.width + tile.first_column);
      continue;
    }
    for_each_vector(tile.first_column, tile.end_column, [&](std::size_t column, auto count) HWY_ATTR {
      reduce_columns(a, segment, start, column, count);
    });
  }
}
