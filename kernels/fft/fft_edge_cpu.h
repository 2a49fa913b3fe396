// CPU code of fft_edge.k. A vector's columns move in one access if they are contiguous in the signal, and
// otherwise one by one.

class Columns {
 public:
  Columns(const FftEdgeArgs& a, uint first_column) : samples_(a.samples) {
    for (uint lane = 0; lane < lanes; ++lane) {
      origins_[lane] = origin_of(a, first_column + lane);
      are_neighbours_ = are_neighbours_ && origins_[lane] == origins_[0] + lane;
    }
  }
  Columns() = default;

  [[nodiscard]] HWY_INLINE Vector read(FloatsIn signal, std::size_t offset) const {
    if (is_whole(offset)) return load(signal, origins_[0] + offset);
    float values[lanes];
    for (std::size_t lane = 0; lane < lanes; ++lane)
      values[lane] = origins_[lane] + offset < samples_ ? signal[origins_[lane] + offset] : 0;
    return hn::LoadU(floats, values);
  }

  HWY_INLINE void write(FloatsOut signal, std::size_t offset, Vector row) const {
    if (is_whole(offset)) return store(signal, origins_[0] + offset, row);
    float values[lanes];
    hn::StoreU(row, floats, values);
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      if (origins_[lane] + offset < samples_) signal.put(origins_[lane] + offset, values[lane]);
    }
  }

  /// Prefetches both ends, since a vector may straddle two cache lines.
  HWY_INLINE void ask_for(auto signal, std::size_t offset) const {
    prefetch(signal, origins_[0] + offset);
    prefetch(signal, origins_[0] + offset + lanes - 1);
  }

 private:
  [[nodiscard]] bool is_whole(std::size_t offset) const {
    return are_neighbours_ && origins_[0] + offset + lanes <= samples_;
  }

  std::size_t origins_[lanes] = {}, samples_ = 0;
  bool are_neighbours_ = true;
};

inline constexpr std::size_t rows_ahead = 16;

void move_rows(const FftEdgeArgs& a, uint strip, uint first, uint end) {
  constexpr std::size_t parts = strip_width / lanes;
  Columns columns[parts];
  Vector starts[parts], means[parts];
  for (uint part = 0; part < parts; ++part) {
    const uint column = column_of(a.strips, strip, part * lanes);
    columns[part] = Columns(a, column);
    starts[part] = means[part] = hn::Zero(floats);
    if (a.task != fft_load_detrended || column >= a.strips.end_column) continue;
    starts[part] = columns[part].read(a.x, 0);
    means[part] = load(a.means, column, std::min<std::size_t>(lanes, a.strips.end_column - column));
  }

  const std::size_t apart = std::size_t{a.second} * a.strips.channels;
  const std::size_t ahead = rows_ahead * a.strips.channels;
  for (uint row = first; row < end; ++row) {
    const bool is_used = row >= a.first_row && row < a.end_row;
    const std::size_t offset = std::size_t{row - a.first_row} * a.strips.channels;
    for (std::size_t part = 0; part < parts; ++part) {
      const std::size_t place = place_in(a.strips, strip, row) + part * lanes;
      if (a.task == fft_store_pairs) {
        if (!is_used) break;
        columns[part].ask_for(a.y, offset + ahead);
        columns[part].ask_for(a.y, offset + apart + ahead);
        columns[part].write(a.y, offset, load(a.x, place));
        columns[part].write(a.y, offset + apart, load(a.x, place + strip_width));
        continue;
      }
      Vector re = hn::Zero(floats), im = re;
      if (is_used) columns[part].ask_for(a.x, offset + ahead);
      if (is_used && a.task == fft_load_pairs) {
        columns[part].ask_for(a.x, offset + apart + ahead);
        re = columns[part].read(a.x, offset);
        im = columns[part].read(a.x, offset + apart);
      } else if (is_used) {
        const Vector value = (columns[part].read(a.x, offset) - starts[part]) - means[part];
        re = value * splat(a.taper[2 * row]);
        im = value * splat(a.taper[2 * row + 1]);
      }
      store(a.y, place, re);
      store(a.y, place + strip_width, im);
    }
  }
}

void run(const FftEdgeArgs& a, const Tile& tile) {
  for (uint flat = tile.first_row * strip_run, end = tile.end_row * strip_run; flat < end;) {
    const uint strip = flat >> a.strips.bits, top = strip << a.strips.bits;
    const uint next = std::min(top + (1U << a.strips.bits), end);
    move_rows(a, strip, flat - top, next - top);
    flat = next;
  }
}
