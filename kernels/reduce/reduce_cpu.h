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

void run(const ReduceArgs& a, const Tile& tile) {
  for (uint segment = tile.first_row; segment < tile.end_row; ++segment) {
    const std::size_t start = std::size_t{first_frame_of(a.segments, segment)} * a.channels;
    for_each_vector(tile.first_column, tile.end_column, [&](std::size_t column, auto count) HWY_ATTR {
      if (a.has_seconds != 0) return reduce_columns<true>(a, segment, start, column, count);
      reduce_columns<false>(a, segment, start, column, count);
    });
  }
}
