// CPU code of fft_pass.k. Vectors run across the columns of a strip.

template <uint stages, bool forwards, bool backwards>
HWY_NOINLINE void pass(const FftPassArgs a, const Tile& tile) {
  constexpr uint rows = 1U << stages;
  const std::size_t pitch = std::size_t{2} * strip_width << a.low_bit;
  for (uint cell = tile.first_row; cell < tile.end_row; ++cell) {
    const uint strip = cell >> (a.strips.bits - stages), row = first_row_of(a, cell);
    _Pragma("GCC unroll 1") for (uint lane = 0; lane < strip_width; lane += lanes) {
      const std::size_t place = place_in(a.strips, strip, row) + lane;
      Vector re[rows], im[rows];
      UNROLL for (uint n = 0; n < rows; ++n) {
        re[n] = load(a.work, place + n * pitch);
        im[n] = load(a.work, place + n * pitch + strip_width);
      }
      if constexpr (forwards) {
        FFT_STAGES(Vector, splat, stages, false)
      }
      if constexpr (forwards && backwards) {
        const std::size_t channel = a.table > 1 ? column_of(a.strips, strip, lane) % a.strips.channels : 0;
        UNROLL for (uint n = 0; n < rows; ++n) {
          const std::size_t entry = std::size_t{2} * (row + (n << a.low_bit)) * a.table + channel;
          const Vector by_re = a.table > 1 ? load(a.response, entry) : splat(a.response[entry]);
          const Vector by_im = a.table > 1 ? load(a.response, entry + a.table) : splat(a.response[entry + 1]);
          im[n] = std::exchange(re[n], re[n] * by_re - im[n] * by_im) * by_im + im[n] * by_re;
        }
      }
      if constexpr (backwards) {
        FFT_STAGES(Vector, splat, stages, true)
      }
      UNROLL for (uint n = 0; n < rows; ++n) {
        store(a.work, place + n * pitch, re[n]);
        store(a.work, place + n * pitch + strip_width, im[n]);
      }
    }
  }
}

void run(const FftPassArgs& a, const Tile& tile) {
  // At most 3 stages: more than 8 rows would fit neither the registers nor one associative set of the cache.
  with_constant<2, 3>(a.stages, [&](auto stages) HWY_ATTR {
    if (a.table != 0) return pass<stages, true, true>(a, tile);
    return a.is_backwards != 0 ? pass<stages, false, true>(a, tile) : pass<stages, true, false>(a, tile);
  });
}
