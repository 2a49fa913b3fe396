// CPU code of filter_bank.k. Vectors run across channels, and the sums of a few frames stay in registers.

void run(const FilterBankArgs& a, const Tile& tile) {
  constexpr std::size_t at_once = lanes == widest_vector ? 4 : 2;
  const Frames frames(tile, bank_run, a.frames);
  for_each_vector(tile.first_column, tile.end_column, [&](std::size_t channel, auto count) HWY_ATTR {
    for (std::size_t frame = frames.first; frame < frames.end; frame += at_once) {
      Vector sums[at_once][scored_shapes];
      UNROLL for (std::size_t i = 0; i < at_once * scored_shapes; ++i) {
        sums[i / scored_shapes][i % scored_shapes] = hn::Zero(floats);
      }
      for (std::size_t tap = 0; tap < a.span; ++tap) {
        Vector samples[at_once];
        UNROLL for (std::size_t n = 0; n < at_once; ++n) {
          samples[n] = load(a.x, (frame + tap + n) * a.channels + channel, count);
        }
        UNROLL for (std::size_t k = 0; k < scored_shapes; ++k) {
          const Vector weight = splat(a.taps[tap * bank_pitch + k]);
          UNROLL for (std::size_t n = 0; n < at_once; ++n) {
            sums[n][k] = hn::MulAdd(weight, samples[n], sums[n][k]);
          }
        }
      }
      UNROLL for (std::size_t i = 0; i < at_once * scored_shapes; ++i) {
        store(a.y, (frame * scored_shapes + i) * a.channels + channel,
              sums[i / scored_shapes][i % scored_shapes], count);
      }
    }
  });
}
