// CPU code of mix_terms.k. Vectors run across outputs. A term whose inputs are contiguous is a plain load,
// and any other a gather.

HWY_INLINE Vector gather_inputs(FloatsIn row, hn::Vec<Ints> sources) {
  if (checked && !row.holds(hn::GetLane(hn::MaxOfLanes(ints, sources)), 1)) return hn::Zero(floats);
  return hn::GatherIndex(floats, row.address(0), sources);
}

/// Computes the outputs [first, end) for `rows` rows.
template <std::size_t rows>
HWY_INLINE void mix_rows(const MixTermsArgs& a, std::size_t row, std::size_t first, std::size_t end) {
  for_each_vector(first, end, [&](std::size_t column, auto count) HWY_ATTR {
    Vector sums[rows];
    UNROLL for (Vector& sum : sums) sum = load(a.constants, column, count);
    for (std::size_t entry = column; entry < std::size_t{a.terms} * a.outputs; entry += a.outputs) {
      const auto sources = hn::BitCast(ints, load(a.sources, entry, count));
      const Vector weights = load(a.weights, entry, count);
      const std::size_t start = a.sources[entry];
      if (hn::AllTrue(ints, sources == hn::Iota(ints, 0) + hn::Set(ints, static_cast<int>(start)))) {
        UNROLL for (std::size_t n = 0; n < rows; ++n) sums[n] =
            hn::MulAdd(weights, load(a.x, (row + n) * a.inputs + start), sums[n]);
      } else {
        UNROLL for (std::size_t n = 0; n < rows; ++n) sums[n] =
            hn::MulAdd(weights, gather_inputs(a.x.sub((row + n) * a.inputs), sources), sums[n]);
      }
    }
    UNROLL for (std::size_t n = 0; n < rows; ++n) store(a.y, (row + n) * a.outputs + column, sums[n], count);
  });
}

void run(const MixTermsArgs& a, const Tile& tile) {
  constexpr std::size_t at_once = 4;
  const std::size_t whole = a.count / a.outputs;
  const Frames rows(tile, mix_terms_run, (a.count + a.outputs - 1) / a.outputs);
  std::size_t row = rows.first;
  for (; row + at_once <= std::min(rows.end, whole); row += at_once)
    mix_rows<at_once>(a, row, tile.first_column, tile.end_column);
  for (; row < rows.end; ++row)
    mix_rows<1>(a, row, tile.first_column, std::min<std::size_t>(tile.end_column, a.count - row * a.outputs));
}
