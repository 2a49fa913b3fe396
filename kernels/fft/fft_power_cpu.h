// CPU code of fft_power.k. Vectors run across the columns of a strip, and the results are transposed
// `strip_run` bands at a time as they are stored.

HWY_INLINE Vector power_in_band(const FftPowerArgs& a, std::size_t band, uint strip, uint lane) {
  Vector total = hn::Zero(floats);
  for (uint bin = a.limits[2 * band], end = a.limits[2 * band + 1]; bin < end;) {
    Vector sum = hn::Zero(floats);
    for (const uint stop = std::min(bin + fft_power_chunk, end); bin < stop; ++bin) {
      const uint place = place_in(a.strips, strip, a.rows[bin]) + lane;
      const Vector re = load(a.work, place), im = load(a.work, place + strip_width);
      sum += (re * re + im * im) * splat(a.scales[bin]);
    }
    total += sum;
  }
  return total;
}

void run(const FftPowerArgs& a, const Tile& tile) {
  const uint runs = (a.bands + strip_run - 1) / strip_run;
  for (uint cell = tile.first_row; cell < tile.end_row; ++cell) {
    const uint strip = cell / runs, first = cell % runs * strip_run,
               count = std::min(strip_run, a.bands - first);
    float results[strip_run][strip_width];
    for (uint n = 0; n < count; ++n) {
      for (uint lane = 0; lane < strip_width; lane += lanes) {
        const Vector power = power_in_band(a, first + n, strip, lane);
        hn::StoreU(a.takes_root != 0 ? hn::Sqrt(power) : power, floats, results[n] + lane);
      }
    }
    const std::size_t column = column_of(a.strips, strip, 0);
    for (std::size_t lane = 0; lane < std::min<std::size_t>(strip_width, a.strips.end_column - column);
         ++lane) {
      for (uint n = 0; n < count; ++n) a.y.put((column + lane) * a.bands + first + n, results[n][lane]);
    }
  }
}
