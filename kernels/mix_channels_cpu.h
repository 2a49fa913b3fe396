// A panel of outputs for a few frames stays in registers while its list goes by.

inline constexpr std::size_t panel_vectors = mix_panel / lanes;
/// As many as leave the weights and an input a register each, out of 16.
inline constexpr std::size_t frames_at_once = std::max<std::size_t>(12 / panel_vectors, 1);

template <std::size_t frames>
HWY_INLINE void mix_panel_frames(const MixArgs& a, std::size_t panel, std::size_t frame) {
  Vector sums[frames][panel_vectors];
  FloatsIn rows[frames];
  UNROLL for (std::size_t n = 0; n < frames; ++n) {
    rows[n] = a.x.sub((frame + n) * a.inputs, a.inputs);
    UNROLL for (Vector& sum : sums[n]) sum = hn::Zero(floats);
  }
  for (std::size_t entry = a.starts[panel], end = a.starts[panel + 1]; entry < end; ++entry) {
    const std::size_t source = a.sources[entry];
    Vector weights[panel_vectors];
    UNROLL for (std::size_t v = 0; v < panel_vectors; ++v) weights[v] =
        load(a.weights, entry * mix_panel + v * lanes);
    UNROLL for (std::size_t n = 0; n < frames; ++n) {
      const Vector value = splat(rows[n][source]);
      UNROLL for (std::size_t v = 0; v < panel_vectors; ++v) sums[n][v] =
          hn::MulAdd(weights[v], value, sums[n][v]);
    }
  }
  UNROLL for (std::size_t v = 0; v < panel_vectors; ++v) {
    const std::size_t column = panel * mix_panel + v * lanes;
    if (column >= a.outputs) break;
    const std::size_t count = std::min(lanes, a.outputs - column);
    UNROLL for (std::size_t n = 0; n < frames; ++n)
        store(a.y, (frame + n) * a.outputs + column, sums[n][v], count);
  }
}

void run(const MixArgs& a, const Tile& tile) {
  // This many frames share a panel's weights while those are in the first-level cache.
  constexpr std::size_t batch = 2 * frames_at_once;
  const Frames frames(tile, mix_frames, a.frames);
  for (std::size_t first = frames.first; first < frames.end; first += batch) {
    const std::size_t end = std::min(first + batch, frames.end);
    for (std::size_t panel = tile.first_column; panel < tile.end_column; ++panel) {
      std::size_t frame = first;
      for (; frame + frames_at_once <= end; frame += frames_at_once)
        mix_panel_frames<frames_at_once>(a, panel, frame);
      for (; frame + 4 <= end; frame += 4) mix_panel_frames<4>(a, panel, frame);
      for (; frame < end; ++frame) mix_panel_frames<1>(a, panel, frame);
    }
  }
}
