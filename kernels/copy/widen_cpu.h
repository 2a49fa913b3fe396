// Fills the CPU's vectors for a sliding-window kernel when the signal has few channels.
//
// Such kernels put one channel in each lane. With few channels, consecutive pieces of the signal are copied
// side by side into a "wide" signal with one channel for each lane. The kernel runs on that, and its results
// are copied back. Like `simd.h`, this file has no include guard.

/// How a kernel steps through time. Each period advances by `down` input frames and produces `up` output
/// frames. It reads `halo` consecutive frames, starting with its first.
struct Sliding {
  /// The periods in a row of the grid.
  std::size_t run;
  std::size_t up, down, halo;
  /// Whether the kernel adds to `y` instead of overwriting it.
  bool adds = false;
};

/// Calls `work(arguments, tile)`, where each row of the tile is one period. `Arguments` must have the slices
/// `x` and `y`, their lengths `inputs` and `count`, and `channels`. Lane i of the wide signal holds channel
/// i % channels, so per-channel constants apply to it unchanged.
template <class Arguments, class Work>
HWY_INLINE void widened(const Arguments& a, const Tile& tile, Sliding by, const Work& work) {
  const std::size_t width = by.up * a.channels, copies = lanes / a.channels;
  const Frames periods(tile, by.run, (a.count + width - 1) / width);
  // Widening does not repay its copy when the kernel skips most of the input frames.
  if (copies < 2 || by.down > 16 * by.up * std::max<std::size_t>(by.halo / by.down, 1)) {
    return work(a, Tile{static_cast<uint>(periods.first), static_cast<uint>(periods.end), tile.first_column,
                        tile.end_column});
  }

  const std::size_t longest = std::max<std::size_t>(std::max<std::size_t>(512, 4 * by.halo) / by.down, 8);
  for (std::size_t first = periods.first; first < periods.end; first += copies * longest) {
    const std::size_t end = std::min(first + copies * longest, periods.end),
                      length = (end - first - 1) / copies + 1;
    const std::size_t frames_in = (length - 1) * by.down + by.halo, frames_out = length * by.up;
    const FloatsOut x = scratch<0>(frames_in * lanes), y = scratch<1>(frames_out * lanes);
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      std::size_t frame = 0,
                  index = (first + lane / a.channels * length) * by.down * a.channels + lane % a.channels;
      const std::size_t known =
          index < a.inputs ? std::min((a.inputs - index - 1) / a.channels + 1, frames_in) : 0;
      for (; frame < known; ++frame, index += a.channels) x.put(frame * lanes + lane, a.x[index]);
      for (; frame < frames_in; ++frame) x.put(frame * lanes + lane, 0);
    }

    if (by.adds) std::fill_n(y.address(0), frames_out * lanes, 0.0F);

    Arguments wide = a;
    wide.x = x;
    wide.y = y;
    wide.inputs = static_cast<uint>(frames_in * lanes);
    wide.count = static_cast<uint>(frames_out * lanes);
    wide.channels = lanes;
    work(wide, Tile{0, static_cast<uint>(length), 0, static_cast<uint>(by.up * lanes)});

    const std::size_t bound = std::min<std::size_t>(end * width, a.count);
    for (std::size_t copy = 0; copy < copies; ++copy) {
      for (std::size_t column = tile.first_column; column < tile.end_column; ++column) {
        std::size_t from = column / a.channels * lanes + copy * a.channels + column % a.channels;
        const std::size_t start = (first + copy * length) * width,
                          stop = std::min(start + length * width, bound);
        for (std::size_t to = start + column; to < stop; to += width, from += by.up * lanes)
          a.y.put(to, by.adds ? a.y[to] + y[from] : y[from]);
      }
    }
  }
}
