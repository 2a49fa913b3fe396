// CPU code of peaks.k. Vectors find the local maxima that are high enough, and scalar code measures each.

void run(const PeaksArgs& a, const Tile& tile) {
  const Frames samples(tile, flat_tile, a.count);
  for_each_sample_vector(a.first + samples.first, a.first + samples.end, a.channels,
                         [&](std::size_t index, std::size_t channel, auto count) HWY_ATTR {
                           const Vector value = load(a.x, index, count);
                           const auto is_high = value >= load(a.heights, channel);
                           if (hn::AllFalse(floats, is_high)) return;
                           const auto is_top =
                               hn::And(value > load(a.x, static_cast<uint>(index) - a.next, count),
                                       value >= load(a.x, static_cast<uint>(index) + a.next, count));
                           for_each_true(hn::And(is_high, is_top), index,
                                         [&](std::size_t place) { judge_peak(a, static_cast<uint>(place)); });
                         });
}
