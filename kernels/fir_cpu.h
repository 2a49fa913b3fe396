// Vectors run across channels, and each input that is loaded serves several taps of several frames. What is
// left over, and any narrow signal, runs along the samples as they lie in memory.

inline constexpr std::size_t frames_at_once = 8;
inline constexpr std::size_t taps_at_once = 4;

template <std::size_t taps, class Count>
HWY_INLINE void add_taps(const FirArgs& a, std::size_t input, std::size_t weight, Count count,
                         Vector (&sums)[frames_at_once]) {
  Vector weights[taps];
  UNROLL for (std::size_t k = 0; k < taps; ++k) weights[k] =
      load(a.weights, weight + k * (a.channels + widest_vector));
  UNROLL for (std::size_t n = 0; n < frames_at_once + taps - 1; ++n) {
    const Vector x = load(a.x, input + n * a.channels, count);
    UNROLL for (std::size_t k = 0; k < taps; ++k) {
      if (n >= k && n - k < frames_at_once) sums[n - k] = hn::MulAdd(weights[k], x, sums[n - k]);
    }
  }
}

void across_channels(const FirArgs& a, const Tile& tile, std::size_t frame) {
  const std::size_t table = a.channels + widest_vector;
  for_each_vector(tile.first_column, tile.end_column, [&](std::size_t channel, auto count) HWY_ATTR {
    const std::size_t index = frame * a.channels + channel;
    Vector sums[frames_at_once];
    UNROLL for (Vector& sum : sums) sum = hn::Zero(floats);
    std::size_t tap = 0;
    for (; tap + taps_at_once <= a.taps; tap += taps_at_once) {
      add_taps<taps_at_once>(a, index + tap * a.channels, tap * table + channel, count, sums);
    }
    for (; tap < a.taps; ++tap) add_taps<1>(a, index + tap * a.channels, tap * table + channel, count, sums);
    UNROLL for (std::size_t n = 0; n < frames_at_once; ++n)
        store(a.y, index + n * a.channels, sums[n], count);
  });
}

void run(const FirArgs& a, const Tile& tile) {
  Frames frames(tile, fir_run, a.frames);
  if (a.channels >= lanes) {
    for (; frames.first + frames_at_once <= frames.end; frames.first += frames_at_once) {
      across_channels(a, tile, frames.first);
    }
  }
  for_each_sample_vector(tile, frames, a.channels,
                         [&](std::size_t index, std::size_t channel, auto count) HWY_ATTR {
                           Vector sum = hn::Zero(floats);
                           for (std::size_t tap = 0; tap < a.taps; ++tap) {
                             sum = hn::MulAdd(load(a.weights, tap * (a.channels + widest_vector) + channel),
                                              load(a.x, index + tap * a.channels, count), sum);
                           }
                           store(a.y, index, sum, count);
                         });
}
