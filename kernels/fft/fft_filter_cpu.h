// CPU code of fft_filter.h. Vectors run across the lanes of a strip, whose rows are laid out as in strips.h.

inline constexpr std::size_t row_floats = std::size_t{2} * strip_width;

struct Complex {
  Vector re, im;
};

HWY_INLINE Complex sum(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
HWY_INLINE Complex difference(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
HWY_INLINE Complex product(Complex a, Complex b) {
  return {hn::NegMulAdd(a.im, b.im, a.re * b.re), hn::MulAdd(a.re, b.im, a.im * b.re)};
}
/// The quotient, for `b` on the unit circle.
HWY_INLINE Complex quotient(Complex a, Complex b) {
  return {hn::MulAdd(a.im, b.im, a.re * b.re), hn::NegMulAdd(a.re, b.im, a.im * b.re)};
}

HWY_INLINE Complex complex_at(FloatsIn rows, std::size_t place) {
  return {load(rows, place), load(rows, place + strip_width)};
}
HWY_INLINE Complex splat_at(FloatsIn pairs, std::size_t place) {
  return {splat(pairs[place]), splat(pairs[place + 1])};
}

/// The butterflies that turn the `radix` parts of a node into its descendants, and back.
template <std::size_t radix>
class Node {
 public:
  HWY_INLINE Node(FloatsIn twiddles, std::size_t node)
      : first_(splat_at(twiddles, node * twiddles_in_node)),
        second_(splat_at(twiddles, node * twiddles_in_node + 2)),
        third_(splat_at(twiddles, node * twiddles_in_node + 4)) {}

  HWY_INLINE void split(Complex (&z)[radix]) const {
    const Complex upper = product(z[radix / 2], second_);
    const Complex plus = sum(z[0], upper), minus = difference(z[0], upper);
    if constexpr (radix == 2) {
      z[0] = plus;
      z[1] = minus;
    } else {
      const Complex one = product(z[1], first_), three = product(z[3], third_);
      const Complex both = sum(one, three), apart = difference(one, three);
      z[0] = sum(plus, both);
      z[1] = difference(plus, both);
      z[2] = {minus.re - apart.im, minus.im + apart.re};
      z[3] = {minus.re + apart.im, minus.im - apart.re};
    }
  }

  /// The inverse of `split`, times `radix`.
  HWY_INLINE void join(Complex (&z)[radix]) const {
    const Complex plus = sum(z[0], z[1]), both = difference(z[0], z[1]);
    if constexpr (radix == 2) {
      z[0] = plus;
      z[1] = quotient(both, second_);
    } else {
      const Complex minus = sum(z[2], z[3]), apart{z[2].im - z[3].im, z[3].re - z[2].re};
      z[0] = sum(plus, minus);
      z[1] = quotient(sum(both, apart), first_);
      z[2] = quotient(difference(plus, minus), second_);
      z[3] = quotient(difference(both, apart), third_);
    }
  }

 private:
  Complex first_, second_, third_;
};

/// Replaces each vector of `radix` rows, `step` floats apart from `first` on, by what `change` makes of it.
template <std::size_t radix, class Change>
HWY_INLINE void change_rows(FloatsOut work, std::size_t first, std::size_t step, const Change& change) {
  _Pragma("GCC unroll 1") for (std::size_t place = first; place < first + strip_width; place += lanes) {
    Complex z[radix];
    UNROLL for (std::size_t n = 0; n < radix; ++n) z[n] = complex_at(work, place + n * step);
    change(z, place);
    UNROLL for (std::size_t n = 0; n < radix; ++n) {
      store(work, place + n * step, z[n].re);
      store(work, place + n * step + strip_width, z[n].im);
    }
  }
}

/// Consecutive nodes of one level of the tree, with `rows` rows each.
struct Nodes {
  std::size_t first, count, rows;

  [[nodiscard]] Nodes quartered() const { return {4 * first, 4 * count, rows / 4}; }
};

/// The samples of the next strip, which the passes prefetch one by one, so that memory works while they do.
struct Upcoming {
  FloatsIn x;
  std::size_t index, end, step;
};

/// `work` starts at the first node.
template <bool is_backwards>
HWY_NOINLINE void pass(FloatsOut work, FloatsIn twiddles, Nodes nodes, Upcoming& upcoming) {
  Upcoming next = upcoming;
  const std::size_t quarter = nodes.rows / 4 * row_floats;
  for (std::size_t index = 0; index < nodes.count; ++index) {
    const Node<4> node(twiddles, nodes.first + index);
    for (std::size_t first = 4 * index * quarter, end = first + quarter; first < end; first += row_floats) {
      if (next.index < next.end) prefetch(next.x, std::exchange(next.index, next.index + next.step));
      change_rows<4>(work, first, quarter, [&](Complex(&z)[4], std::size_t /*place*/) HWY_ATTR {
        return is_backwards ? node.join(z) : node.split(z);
      });
    }
  }
  upcoming.index = next.index;
}

/// The last level down, the product and the first level up, in registers.
template <std::size_t radix, bool is_shared>
HWY_NOINLINE void multiply(FloatsOut work, FloatsIn twiddles, FloatsIn response, Nodes nodes) {
  constexpr std::size_t floats_ahead = 32 * row_floats;
  for (std::size_t index = 0; index < nodes.count; ++index) {
    const Node<radix> node(twiddles, nodes.first + index);
    change_rows<radix>(work, index * radix * row_floats, row_floats,
                       [&](Complex(&z)[radix], std::size_t place) HWY_ATTR {
                         node.split(z);
                         UNROLL for (std::size_t n = 0; n < radix; ++n) {
                           z[n] = product(z[n], is_shared ? splat_at(response, 2 * (index * radix + n))
                                                          : complex_at(response, place + n * row_floats));
                           if (is_shared) continue;
                           prefetch(response, place + n * row_floats + floats_ahead);
                           prefetch(response, place + n * row_floats + floats_ahead + strip_width);
                         }
                         node.join(z);
                       });
  }
}

/// Convolves the nodes in place. `work` and `response` start at the first of them.
template <bool is_shared>
void convolve(FloatsOut work, FloatsIn twiddles, FloatsIn response, Nodes nodes, Upcoming& upcoming) {
  // Above this many rows, which fit the first-level cache, one node is finished before the next is begun.
  constexpr std::size_t cached_rows = 128;
  if (nodes.rows == 2) return multiply<2, is_shared>(work, twiddles, response, nodes);
  if (nodes.rows == 4) return multiply<4, is_shared>(work, twiddles, response, nodes);
  pass<false>(work, twiddles, nodes, upcoming);
  const Nodes below = nodes.quartered();
  const std::size_t together = nodes.rows > cached_rows ? 1 : below.count;
  for (std::size_t index = 0; index < below.count; index += together) {
    convolve<is_shared>(work.sub(index * below.rows * row_floats), twiddles,
                        response.sub(index * below.rows * (is_shared ? 2 : row_floats)),
                        {below.first + index, together, below.rows}, upcoming);
  }
  pass<true>(work, twiddles, nodes, upcoming);
}

/// Where frame `frame` of a segment lies in its strip.
HWY_INLINE std::size_t place_of(const FftFilterArgs& a, std::size_t frame) {
  return frame < a.rows ? frame * row_floats : (frame - a.rows) * row_floats + strip_width;
}

/// Copies the frames [first, end) of a segment between `count` channels of `signal`, which starts at frame
/// `first`, and as many lanes of `work`: into `work` if the signal is const, and else out of it.
template <class Sample, class Count>
HWY_INLINE void move_frames(const FftFilterArgs& a, Slice<Sample> signal, FloatsOut work, std::size_t first,
                            std::size_t end, Count count) {
  // The frames are too far apart for the hardware to prefetch. A strip's part of one may lie in two lines.
  const std::size_t ahead = std::size_t{48} * a.channels;
  for (std::size_t frame = first, index = 0; frame < end; ++frame, index += a.channels) {
    const std::size_t place = place_of(a, frame);
    prefetch(signal, index + ahead);
    prefetch(signal, index + ahead + count - 1);
    for_each_vector(0, count, [&](std::size_t lane, auto known) HWY_ATTR {
      if constexpr (std::is_const_v<Sample>) {
        store(work, place + lane, load(signal, index + lane, known));
      } else {
        store(signal, index + lane, load(work, place + lane), known);
      }
    });
  }
}

/// The same for all segments of a strip of few channels, which are `hop` frames apart. `signal` has `frames`
/// frames.
template <class Sample>
HWY_INLINE void move_segments(const FftFilterArgs& a, Slice<Sample> signal, std::size_t frames,
                              FloatsOut work, std::size_t first, std::size_t hop) {
  constexpr std::size_t at_once = 64;
  const std::size_t size = std::size_t{2} * a.rows, used = FftFilterLanes(a.channels).segments * a.channels;
  for (std::size_t from = first, to = 0; from < size; from = to) {
    to = (from / at_once + 1) * at_once;
    const FloatsOut rows = work.sub(place_of(a, from));
    for (std::size_t lane = 0, start = from - first; lane < used && start < frames; start += hop) {
      const std::size_t count = std::min(to - from, frames - start);
      for (std::size_t index = start * a.channels; index < (start + 1) * a.channels; ++index, ++lane) {
        _Pragma("GCC unroll 4") for (std::size_t n = 0; n < count; ++n) {
          if constexpr (std::is_const_v<Sample>) {
            rows.put(n * row_floats + lane, signal[index + n * a.channels]);
          } else {
            signal.put(index + n * a.channels, rows[n * row_floats + lane]);
          }
        }
      }
    }
  }
}

void run(const FftFilterArgs& a, const Tile& tile) {
  const FftFilterLanes share(a.channels);
  const std::size_t size = std::size_t{2} * a.rows, kept = a.taps - 1, hop = size - kept;
  const FloatsOut work = scratch<0>(a.rows * row_floats);
  for (std::size_t strip = tile.first_row; strip < tile.end_row; ++strip) {
    const std::size_t group = strip % share.groups, channel = group * strip_width;
    const std::size_t frame = strip / share.groups * share.segments * hop, left = a.frames - frame;
    const std::size_t start = frame * a.channels + channel,
                      count = std::min(share.channels, a.channels - channel);
    const auto move = [&](auto signal, std::size_t first) HWY_ATTR {
      const std::size_t end = left + kept;
      if (share.segments > 1) return move_segments(a, signal, end - first, work, first, hop);
      if (count < strip_width) return move_frames(a, signal, work, first, std::min(size, end), count);
      move_frames(a, signal, work, first, std::min(size, end),
                  std::integral_constant<std::size_t, strip_width>{});
    };

    if (left < share.segments * hop || share.segments * count < strip_width)
      std::fill_n(work.address(0), a.rows * row_floats, 0.0F);
    move(a.x.sub(start), 0);
    // Of the next strip's cache lines, only that of its last channel is new.
    Upcoming upcoming{a.x.sub(start), 2 * strip_width - 1, group + 1 < share.groups ? size * a.channels : 0,
                      a.channels};
    if (a.is_shared != 0) {
      convolve<true>(work, a.twiddles, a.response, {1, 1, a.rows}, upcoming);
    } else {
      convolve<false>(work, a.twiddles, a.response.sub(group * a.rows * row_floats), {1, 1, a.rows},
                      upcoming);
    }
    move(a.y.sub(start), kept);
  }
}
