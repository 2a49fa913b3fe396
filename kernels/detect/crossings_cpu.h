// CPU code of crossings.k. A vector test rules out nearly all samples, and scalar code checks the rest.

/// The mask of the samples that may produce a record.
HWY_INLINE auto suspects(const CrossingsArgs& a, Vector value, Vector earlier) {
  if (a.mask != 0) return value != earlier;
  const Vector now = value * splat(a.direction), before = earlier * splat(a.direction);
  const Vector lower = hn::Min(now, before), upper = hn::Max(now, before);
  if (a.period > 0) {
    // There is no crossing unless a level, or the wrap-around point, lies between the two samples or within
    // rounding error of them.
    const auto passes = [&](float mark) HWY_ATTR {
      const Vector scale = splat(1 / a.period),
                   slack = splat(1e-6F) * (hn::Abs(now) * scale + splat(1 + std::abs(mark) / a.period));
      return hn::Floor((lower - splat(mark)) * scale - slack) !=
             hn::Floor((upper - splat(mark)) * scale + slack);
    };
    if (a.finds_peaks != 0) return now != before;
    return hn::Or(hn::Or(passes(a.level), passes(a.release)), passes(a.level + a.period / 2));
  }
  const Vector under = splat(a.finds_peaks != 0 ? infinity : a.level);
  return hn::Or(hn::And(hn::And(now >= splat(a.level), now > before), before < under),
                hn::And(now < splat(a.finds_falls != 0 ? a.release : -infinity), before >= splat(a.release)));
}

void run(const CrossingsArgs& a, const Tile& tile) {
  const auto judge = [&](std::size_t place) {
    const auto index = static_cast<uint>(place);
    judge_crossing(a, index + a.channels, watched_value(a, index + a.channels), watched_value(a, index));
  };
  Frames samples(tile, flat_tile, a.count);
  for (; a.opening == a.channels && samples.first < std::min<std::size_t>(a.channels, samples.end);
       ++samples.first)
    judge(samples.first);
  for_each_sample_vector(samples.first, samples.end, a.channels,
                         [&](std::size_t index, std::size_t channel, auto count) HWY_ATTR {
                           const auto is_watched = load(a.watched, channel, count) > hn::Zero(floats);
                           for_each_true(hn::And(is_watched, suspects(a, load(a.x, index + a.channels, count),
                                                                      load(a.x, index, count))),
                                         index, judge);
                         });
}
