// CPU code of mix_channels.k. The sums of a panel's outputs for a few frames stay in registers during the
// loop over the panel's inputs.

inline constexpr std::size_t panel_vectors = mix_panel / lanes;
/// This many frames share a panel's weights while those are in the cache.
inline constexpr std::size_t batch = 48;
/// How far the prefetches run ahead.
inline constexpr std::size_t panels_ahead = 4;

/// Computes `frames` frames of `panels` consecutive panels. Two panels are a pair; more have the same list.
template <std::size_t frames, std::size_t panels>
HWY_INLINE void mix_panel_frames(const MixArgs& a, std::size_t panel, std::size_t frame) {
  constexpr std::size_t vectors = panels * panel_vectors;
  Vector sums[frames][vectors];
  FloatsIn rows[frames];
  UNROLL for (std::size_t n = 0; n < frames; ++n) {
    rows[n] = a.x.sub((frame + n) * a.inputs, a.inputs);
    UNROLL for (std::size_t v = 0; v < vectors; ++v) sums[n][v] =
        load(a.constants, panel * mix_panel + v * lanes);
  }
  // Adds the entries [entry, end) to the sums of the panels [from, to). The weights of the same input lie
  // `pitch` entries apart from one panel to the next.
  const auto add = [&]<std::size_t from, std::size_t to>(std::size_t entry, std::size_t end,
                                                         std::size_t pitch) HWY_ATTR {
    constexpr std::size_t count = (to - from) * panel_vectors;
    for (; entry < end; ++entry) {
      const std::size_t source = a.sources[entry];
      Vector weights[count];
      UNROLL for (std::size_t v = 0; v < count; ++v) weights[v] =
          load(a.weights, (entry + v / panel_vectors * pitch) * mix_panel + v % panel_vectors * lanes);
      UNROLL for (std::size_t n = 0; n < frames; ++n) {
        const Vector value = splat(rows[n][source]);
        UNROLL for (std::size_t v = 0; v < count; ++v) {
          Vector& sum = sums[n][from * panel_vectors + v];
          sum = hn::MulAdd(weights[v], value, sum);
        }
      }
    }
  };
  // The same frames some panels on, or else the first panels of the next batch. A few lines at a time.
  const auto prefetch_ahead = [&](auto samples, std::size_t width, std::size_t own) HWY_ATTR {
    const std::size_t column = (panel + own + panels_ahead) * mix_panel;
    const std::size_t index = frame * width + (column < width ? column : column + (batch - 1) * width);
    UNROLL for (std::size_t n = 0; n < frames; ++n) prefetch(samples, index + n * width);
  };
  const std::size_t first = a.starts[panel], second = a.starts[panel + 1];
  if constexpr (panels == 2) {
    const std::size_t overlap = a.overlaps[panel / 2];
    prefetch_ahead(a.x, a.inputs, 0);
    add.template operator()<0, 1>(first, second - overlap, 0);
    prefetch_ahead(a.y, a.outputs, 0);
    add.template operator()<0, 2>(second - overlap, second, overlap);
    prefetch_ahead(a.x, a.inputs, 1);
    add.template operator()<1, 2>(second + overlap, a.starts[panel + 2], 0);
    prefetch_ahead(a.y, a.outputs, 1);
  } else {
    for (std::size_t own = 0; own < panels; ++own) prefetch_ahead(a.x, a.inputs, own);
    add.template operator()<0, panels>(first, second, second - first);
    for (std::size_t own = 0; own < panels; ++own) prefetch_ahead(a.y, a.outputs, own);
  }
  UNROLL for (std::size_t v = 0; v < vectors; ++v) {
    const std::size_t column = panel * mix_panel + v * lanes;
    if (column >= a.outputs) break;
    const std::size_t count = std::min(lanes, a.outputs - column);
    UNROLL for (std::size_t n = 0; n < frames; ++n) {
      store(a.y, (frame + n) * a.outputs + column, sums[n][v], count);
    }
  }
}

template <std::size_t at_once, std::size_t panels>
HWY_NOINLINE void mix_batch(const MixArgs a, std::size_t panel, std::size_t frame, std::size_t end) {
  for (; frame + at_once <= end; frame += at_once) mix_panel_frames<at_once, panels>(a, panel, frame);
  if constexpr (at_once > 1) {
    if (frame < end) mix_batch<(at_once > 4 ? 4 : at_once / 2), panels>(a, panel, frame, end);
  }
}

void run(const MixArgs& a, const Tile& tile) {
  // The frames computed together: as many as fit 16 registers, beside the weights and one input.
  constexpr std::size_t at_once = std::max<std::size_t>(12 / panel_vectors, 1);
  const std::size_t end_panel =
      std::min<std::size_t>(tile.end_column * a.together, (a.outputs - 1) / mix_panel + 1);
  const Frames frames(tile, a.run, a.frames);
  for (std::size_t first = frames.first; first < frames.end; first += batch) {
    const std::size_t end = std::min(first + batch, frames.end);
    std::size_t panel = tile.first_column * a.together;
    // Instruction sets whose vectors hold a whole panel have 32 registers. They compute several panels
    // together, since loading the inputs would otherwise be the bottleneck.
    if constexpr (panel_vectors == 1) {
      for (; a.together == mix_dense_panels && panel + mix_dense_panels <= end_panel;
           panel += mix_dense_panels)
        mix_batch<6, mix_dense_panels>(a, panel, first, end);
      for (; a.together == 2 && panel + 2 <= end_panel; panel += 2) mix_batch<8, 2>(a, panel, first, end);
    }
    for (; panel < end_panel; ++panel) mix_batch<at_once, 1>(a, panel, first, end);
  }
}
