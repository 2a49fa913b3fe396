// CPU code of covariance.k. A few frames at a time are multiplied for every pair of panels, so that each
// frame is read from memory once.

inline constexpr std::size_t frames_at_once = 16;
inline constexpr std::size_t square = covariance_panel * covariance_panel;

using Panel = float[frames_at_once][covariance_panel];

HWY_INLINE void centre_panel(const CovarianceArgs& a, std::size_t frame, std::size_t frames,
                             std::size_t channel, Panel& panel) {
  const std::size_t width = std::min<std::size_t>(covariance_panel, a.channels - channel);
  if (frames < frames_at_once || width < covariance_panel) std::memset(panel, 0, sizeof(Panel));
  for_each_vector(0, width, [&](std::size_t column, auto count) HWY_ATTR {
    const Vector centre = load(a.centres, channel + column, count);
    for (std::size_t n = 0; n < frames; ++n) {
      hn::StoreU(load(a.x, (frame + n) * a.channels + channel + column, count) - centre, floats,
                 panel[n] + column);
    }
  });
}

HWY_INLINE void add_products(const Panel& rows, const Panel& columns, FloatsOut sums) {
  constexpr std::size_t rows_at_once = 8;
  for (std::size_t column = 0; column < covariance_panel; column += lanes) {
    for (std::size_t row = 0; row < covariance_panel; row += rows_at_once) {
      const std::size_t index = row * covariance_panel + column;
      Vector parts[rows_at_once];
      UNROLL for (std::size_t i = 0; i < rows_at_once; ++i) parts[i] =
          load(sums, square + index + i * covariance_panel);
      for (std::size_t n = 0; n < frames_at_once; ++n) {
        const Vector values = hn::LoadU(floats, columns[n] + column);
        UNROLL for (std::size_t i = 0; i < rows_at_once; ++i) parts[i] =
            hn::MulAdd(splat(rows[n][row + i]), values, parts[i]);
      }
      UNROLL for (std::size_t i = 0; i < rows_at_once; ++i) {
        const Vector before = load(sums, index + i * covariance_panel), total = before + parts[i];
        store(sums, index + i * covariance_panel, total);
        store(sums, square + index + i * covariance_panel, parts[i] - (total - before));
      }
    }
  }
}

void run(const CovarianceArgs& a, const Tile& tile) {
  static_assert(widest_vector % covariance_workers == 0, "tiles must hold whole pairs");
  const std::size_t first_pair = tile.first_column / covariance_workers,
                    end_pair = tile.end_column / covariance_workers;
  for (std::size_t row = tile.first_row; row < tile.end_row; ++row) {
    const FloatsOut sums = a.sums.sub(row * a.pairs * 2 * square);
    for (std::size_t index = first_pair * 2 * square; index < end_pair * 2 * square; index += lanes) {
      store(sums, index, hn::Zero(floats));
    }
    const std::size_t end = std::min<std::size_t>((row + 1) * a.run, a.frames);
    for (std::size_t frame = row * a.run; frame < end; frame += frames_at_once) {
      for (std::size_t pair = first_pair; pair < end_pair; ++pair) {
        alignas(64) Panel rows, columns;
        centre_panel(a, frame, std::min(frames_at_once, end - frame), a.panels[2 * pair], rows);
        centre_panel(a, frame, std::min(frames_at_once, end - frame), a.panels[2 * pair + 1], columns);
        add_products(rows, columns, sums.sub(pair * 2 * square, 2 * square));
      }
    }
  }
}
