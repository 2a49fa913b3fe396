// CPU code of mix_terms.k. Vectors run across outputs. Gather instructions are slow on many processors, so a
// term's inputs are fetched by the cheapest of three other ways. A term whose weights are all 0 is skipped.

/// How to fetch the inputs of one term for one vector of outputs.
struct Fetch {
  enum class Way { load, two_loads, singly };

  Fetch(const MixTermsArgs& a, std::size_t entry, std::size_t count) : term(entry) {
    for (std::size_t lane = 0; lane < lanes; ++lane)
      places[lane] = static_cast<int>(a.sources[entry + std::min(lane, count - 1)]);
    // The loads may reach beyond the inputs that they are for, but not beyond the row.
    constexpr int span = lanes;
    if (a.inputs < lanes) return;
    const auto [lowest, highest] = std::ranges::minmax(places);
    low = std::min(lowest, static_cast<int>(a.inputs) - span);
    high = std::max(highest + 1 - span, 0);
    if (std::ranges::any_of(places, [&](int place) { return place >= low + span && place < high; })) return;
    way = Way::load;
    for (int lane = 0; lane < span; ++lane) {
      if (places[lane] != low + lane) way = Way::two_loads;
      places[lane] = places[lane] < low + span ? places[lane] - low : places[lane] - high + span;
    }
  }

  /// The index of the weights.
  std::size_t term;
  /// Whether the vector has no further term.
  bool is_last = false;
  Way way = Way::singly;
  /// Where in a row the loads start.
  int low = 0, high = 0;
  /// Where each lane's input is: in the two loaded vectors or, if it is fetched singly, in the row.
  int places[lanes];
};

/// Joins half vectors, down to single lanes.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_singly(Tag tag, FloatsIn row, const int* places) {
  constexpr std::size_t count = hn::MaxLanes(Tag());
  if constexpr (count <= 4) {
    float values[count];
    UNROLL for (std::size_t lane = 0; lane < count; ++lane) values[lane] = row[places[lane]];
    return hn::LoadU(tag, values);
  } else {
#if HWY_TARGET != HWY_SCALAR
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_singly(half, row, places + count / 2), load_singly(half, row, places));
#endif
  }
}

/// Adds one term to the `sums` of consecutive rows of `x`.
template <std::size_t rows>
HWY_INLINE void add_term(FloatsIn x, std::size_t pitch, const Fetch& fetch, Vector weights,
                         Vector (&sums)[rows]) {
  if (fetch.way == Fetch::Way::load) {
    UNROLL for (std::size_t n = 0; n < rows; ++n) sums[n] =
        hn::MulAdd(weights, load(x, n * pitch + fetch.low), sums[n]);
  } else if (fetch.way == Fetch::Way::two_loads) {
    const auto places = hn::LoadU(ints, fetch.places), last = hn::Set(ints, lanes - 1);
    const auto is_high = hn::RebindMask(floats, places > last);
    const auto order = hn::IndicesFromVec(floats, hn::And(places, last));
    UNROLL for (std::size_t n = 0; n < rows; ++n) {
      const Vector inputs =
          hn::IfThenElse(is_high, hn::TableLookupLanes(load(x, n * pitch + fetch.high), order),
                         hn::TableLookupLanes(load(x, n * pitch + fetch.low), order));
      sums[n] = hn::MulAdd(weights, inputs, sums[n]);
    }
  } else {
    UNROLL for (std::size_t n = 0; n < rows; ++n) sums[n] =
        hn::MulAdd(weights, load_singly(floats, x.sub(n * pitch), fetch.places), sums[n]);
  }
}

/// Computes the outputs [first, end) for `rows` rows. `fetches` has the terms of one vector after another.
template <std::size_t rows>
HWY_INLINE void mix_rows(const MixTermsArgs& a, std::size_t row, std::size_t first, std::size_t end,
                         const Fetch* fetches) {
  // Inputs may be read in any order, which the hardware cannot foresee.
  const std::size_t vectors = (end - first + lanes - 1) / lanes, lines = (rows * a.inputs + 15) / 16;
  Lookahead ahead(a.x, row * a.inputs + std::max<std::size_t>(rows * a.inputs, 1024), rows * a.inputs);
  for_each_vector(first, end, [&](std::size_t column, auto count) HWY_ATTR {
    for (std::size_t line = 0; line < lines; line += vectors) ahead.step();
    Vector sums[rows];
    UNROLL for (Vector& sum : sums) sum = load(a.constants, column, count);
    do {
      add_term(a.x.sub(row * a.inputs), a.inputs, *fetches, load(a.weights, fetches->term, count), sums);
    } while (!fetches++->is_last);
    UNROLL for (std::size_t n = 0; n < rows; ++n) store(a.y, (row + n) * a.outputs + column, sums[n], count);
  });
}

/// `a.inputs` says how much of a row may be read.
HWY_NOINLINE const Fetch* plan_fetches(const MixTermsArgs& a, std::size_t first, std::size_t end) {
  thread_local std::vector<Fetch> fetches;
  fetches.clear();
  for (std::size_t column = first; column < end; column += lanes) {
    const std::size_t count = std::min(lanes, end - column);
    for (std::size_t entry = column; entry < std::size_t{a.terms} * a.outputs; entry += a.outputs) {
      if (entry == column || !hn::AllTrue(floats, load(a.weights, entry, count) == hn::Zero(floats)))
        fetches.emplace_back(a, entry, count);
    }
    fetches.back().is_last = true;
  }
  return fetches.data();
}

void run(const MixTermsArgs& a, const Tile& tile) {
  constexpr std::size_t at_once = 4;
  const std::size_t whole = a.count / a.outputs;
  const Frames rows(tile, mix_terms_run, (a.count + a.outputs - 1) / a.outputs);
  const Fetch* const fetches = plan_fetches(a, tile.first_column, tile.end_column);
  std::size_t row = rows.first;
  for (; row + at_once <= std::min(rows.end, whole); row += at_once)
    mix_rows<at_once>(a, row, tile.first_column, tile.end_column, fetches);
  for (; row < std::min(rows.end, whole); ++row)
    mix_rows<1>(a, row, tile.first_column, tile.end_column, fetches);

  const std::size_t end = std::min<std::size_t>(tile.end_column, a.count % a.outputs);
  if (row < rows.end && tile.first_column < end) {
    // Of an incomplete row, only the inputs themselves are known to exist.
    MixTermsArgs last = a;
    last.inputs = 0;
    mix_rows<1>(a, row, tile.first_column, end, plan_fetches(last, tile.first_column, end));
  }
}
