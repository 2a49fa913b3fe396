// CPU code of iir.k. Each lane filters one channel of one span. With enough channels, a vector holds
// neighbouring channels and accesses the block directly. With few, it holds several spans, whose frames are
// gathered into a small transposed tile.

/// How many frames one vector of channels advances before the next vector does, so that each cache line is
/// fully used while it is cached. Fewer are slower where the threads' cores share no cache, and more are
/// slower with a thousand channels.
inline constexpr std::size_t frames_at_once = 32;
inline constexpr std::size_t side_by_side = 4;

/// Prefetches some columns of consecutive frames, of the input and of the output. It
/// goes in the order of memory, which is much faster than down each column.
class FramesAhead {
 public:
  /// `index` is that of the first column in the first frame, and `pitch` leads to the next frame.
  FramesAhead(FloatsIn x, FloatsOut y, std::size_t index, std::size_t columns, std::size_t pitch)
      : x_(x), y_(y), next_(index), end_(index + columns), columns_(columns), pitch_(pitch) {}

  HWY_INLINE void step() {
    prefetch(x_, next_);
    prefetch(y_, next_);
    next_ += widest_vector;
    if (HWY_LIKELY(end_ - next_ - 1 < columns_)) return;
    end_ += pitch_;
    next_ = end_ - columns_;
  }

 private:
  FloatsIn x_;
  FloatsOut y_;
  std::size_t next_, end_, columns_, pitch_;
};

template <uint variant>
class Cascade {
 public:
  static constexpr std::size_t sections = variant % iir_compensated, states = 2 * sections;
  static constexpr bool compensated = variant / iir_compensated == 1, chamberlin = variant > iir_chamberlin;
  static constexpr std::size_t rows = compensated ? 2 * states : states;

  /// The rows of `IirArgs::state`, for one vector.
  struct State {
    float at[rows][lanes] = {};
  };

  explicit Cascade(const IirArgs& a) {
    for (std::size_t i = 0; i < 6 * sections; ++i) c_[i] = splat(a.coefficients[i]);
  }

  template <class Read, class Write>
  HWY_INLINE void advance(State& state, std::size_t frames, const Read& read, const Write& write) const {
    Vector s[rows];
    UNROLL for (std::size_t i = 0; i < rows; ++i) s[i] = hn::LoadU(floats, state.at[i]);
    // Section k runs k frames behind the first, so that no section waits for the one before it.
    Vector outputs[sections] = {};
    for (std::size_t frame = 0; frame + 1 < frames + sections; ++frame) {
      UNROLL for (std::size_t back = 1; back <= sections; ++back) {
        const std::size_t k = sections - back;
        if (frame - k >= frames) continue;
        outputs[k] = through(c_ + 6 * k, s + 2 * k, s + rows - states + 2 * k, k == 0,
                             k == 0 ? read(frame) : outputs[k - 1]);
        if (back == 1) write(frame - k, outputs[k]);
      }
    }
    UNROLL for (std::size_t i = 0; i < rows; ++i) hn::StoreU(s[i], floats, state.at[i]);
  }

  /// Like `advance`, for `side_by_side` vectors and one section at a time. The independent vectors hide each
  /// other's arithmetic latency, and the section's coefficients stay in registers. `read` and `write` also
  /// take the vector's index.
  template <class Read, class Write>
  HWY_INLINE void advance_several(State* several, std::size_t frames, const Read& read, const Write& write,
                                  FramesAhead& ahead) const {
    Vector between[frames_at_once][side_by_side];
    const auto fetch = [&](std::size_t frame, std::size_t v) HWY_ATTR { return between[frame][v]; };
    const auto keep = [&](std::size_t frame, std::size_t v, Vector value)
                          HWY_ATTR { between[frame][v] = value; };
    run_section<true>(0, several, frames, read, keep, ahead);
    for (std::size_t k = 1; k + 1 < sections; ++k) run_section(k, several, frames, fetch, keep, ahead);
    run_section(sections - 1, several, frames, fetch, write, ahead);
  }

  /// Adds each frame's contribution to the span's final state. `responses` starts at the row of the first
  /// frame.
  template <class Read>
  static HWY_INLINE void weigh(State& state, std::size_t frames, FloatsIn responses, const Read& read) {
    Vector s[states];
    UNROLL for (std::size_t i = 0; i < states; ++i) s[i] = hn::LoadU(floats, state.at[i]);
    for (std::size_t frame = 0; frame < frames; ++frame) {
      const Vector value = read(frame);
      UNROLL for (std::size_t i = 0; i < states; ++i) s[i] =
          hn::MulAdd(splat(responses[frame * states + i]), value, s[i]);
    }
    UNROLL for (std::size_t i = 0; i < states; ++i) hn::StoreU(s[i], floats, state.at[i]);
  }

 private:
  /// One frame through one section, whose two states are `s`.
  static HWY_INLINE Vector through(const Vector* c, Vector* s, Vector* errors, bool is_first, Vector value) {
    if constexpr (chamberlin) return through_chamberlin(c, s, is_first, value);
    const Vector band = s[0], low = s[1], rest = value - low;
    const Vector result = hn::MulAdd(c[3], rest, hn::MulAdd(c[4], band, c[5] * low));
    UNROLL for (std::size_t i = 0; i < 2; ++i) {
      const Vector before = s[i];
      if constexpr (compensated) {
        const Vector rise = hn::MulAdd(c[i], band, hn::MulAdd(c[i + 1], rest, errors[i]));
        s[i] = before + rise;
        errors[i] = rise - (s[i] - before);
      } else {
        s[i] = before + hn::MulAdd(c[i], band, c[i + 1] * rest);
      }
    }
    return result;
  }

  static HWY_INLINE Vector through_chamberlin(const Vector* c, Vector* s, bool is_first, Vector value) {
    const Vector band = s[0], high = hn::NegMulAdd(c[0], band, value - s[1]);
    s[1] = hn::MulAdd(c[1], band, s[1]);
    s[0] = hn::MulAdd(c[1], high, band);
    return hn::MulAdd(c[5], s[1], is_first ? hn::MulAdd(c[3], high, c[4] * band) : high);
  }

  template <bool is_first = false, class Read, class Write>
  HWY_INLINE void run_section(std::size_t k, State* several, std::size_t frames, const Read& read,
                              const Write& write, FramesAhead& ahead) const {
    // The sections share the prefetches: one for each cache line that they work on.
    constexpr std::size_t lines = (side_by_side * lanes + widest_vector - 1) / widest_vector;
    const std::size_t prefetches = lines * (k + 1) / sections - lines * k / sections;
    Vector c[6], s[side_by_side][2];
    UNROLL for (std::size_t i = 0; i < 6; ++i) c[i] = c_[6 * k + i];
    UNROLL for (std::size_t i = 0; i < 2 * side_by_side; ++i) s[i / 2][i % 2] =
        hn::LoadU(floats, several[i / 2].at[2 * k + i % 2]);
    for (std::size_t frame = 0; frame < frames; ++frame) {
      if (prefetches > 0) ahead.step();
      if (sections < lines && prefetches > 1) ahead.step();
      UNROLL for (std::size_t v = 0; v < side_by_side; ++v)
          write(frame, v, through(c, s[v], nullptr, is_first, read(frame, v)));
    }
    UNROLL for (std::size_t i = 0; i < 2 * side_by_side; ++i)
        hn::StoreU(s[i / 2][i % 2], floats, several[i / 2].at[2 * k + i % 2]);
  }

  Vector c_[6 * sections];
};

template <uint variant>
class Pass {
  using Filter = Cascade<variant>;
  using State = typename Filter::State;
  static constexpr std::size_t states = Filter::states;

 public:
  explicit Pass(const IirArgs& arguments)
      : a(arguments),
        filter_(a),
        spans_((a.frames + a.span - 1) / a.span),
        origin_(a.backwards != 0 ? std::size_t{a.frames - 1} * a.channels : 0),
        step_(a.backwards != 0 ? 0 - std::size_t{a.channels} : a.channels) {}

  void across_channels(const Tile& tile, std::size_t span) const {
    // A bounded number of channels at a time keeps their states on the stack.
    constexpr std::size_t max_channels = 512;
    // Long runs of prefetches make the hardware go on into the columns of the next thread, and take them
    // from its cache.
    const bool is_shared = tile.end_column - tile.first_column < a.channels && a.channels <= 2 * max_channels;
    const std::size_t strip = is_shared ? side_by_side * widest_vector : max_channels;
    for (std::size_t first = tile.first_column; first < tile.end_column; first += max_channels) {
      const std::size_t end = std::min<std::size_t>(first + max_channels, tile.end_column);
      State all[max_channels / lanes];
      for_each_vector(first, end, [&](std::size_t channel, std::size_t count) HWY_ATTR {
        begin(span, channel, count, all[(channel - first) / lanes], 0);
      });
      for (std::size_t done = skipped(); done < length(span); done += frames_at_once) {
        for (std::size_t from = first; from < end; from += strip)
          advance_all(all + (from - first) / lanes, span, done, from, std::min(from + strip, end));
      }
      for_each_vector(first, end, [&](std::size_t channel, std::size_t count) HWY_ATTR {
        finish(span, channel, count, all[(channel - first) / lanes], 0);
      });
    }
  }

  /// Processes all channels of `count` full-length spans in one vector.
  void across_spans(std::size_t first_span, std::size_t count) const {
    State state;
    std::size_t starts[lanes];
    const std::size_t used = count * a.channels;
    for (std::size_t lane = 0; lane < used; ++lane) {
      starts[lane] = origin_ + (first_span + lane / a.channels) * a.span * step_ + lane % a.channels;
    }
    for (std::size_t i = 0; i < count; ++i) begin(first_span + i, 0, a.channels, state, i * a.channels);
    float tile[iir_run][lanes] = {};
    for (std::size_t done = skipped(); done < length(first_span); done += iir_run) {
      for (std::size_t lane = 0; lane < used; ++lane) {
        for (std::size_t n = 0; n < iir_run; ++n) tile[n][lane] = a.x[starts[lane] + (done + n) * step_];
      }
      advance(
          state, done, iir_run, [&](std::size_t n) HWY_ATTR { return hn::LoadU(floats, tile[n]); },
          [&](std::size_t n, Vector value) HWY_ATTR { hn::StoreU(value, floats, tile[n]); });
      for (std::size_t lane = 0; lane < used && a.pass == iir_filter; ++lane) {
        for (std::size_t n = 0; n < iir_run; ++n) a.y.put(starts[lane] + (done + n) * step_, tile[n][lane]);
      }
    }
    for (std::size_t i = 0; i < count; ++i) finish(first_span + i, 0, a.channels, state, i * a.channels);
  }

  void run(const Tile& tile) const {
    std::size_t span = tile.first_row;
    // The last span may be short, so it goes alone.
    const std::size_t together = lanes / a.channels,
                      end_of_whole = std::min<std::size_t>(tile.end_row, spans_ - 1);
    while (together > 1 && span < end_of_whole) {
      const std::size_t count = std::min(together, end_of_whole - span);
      across_spans(span, count);
      span += count;
    }
    for (; span < tile.end_row; ++span) across_channels(tile, span);
  }

 private:
  /// Advances the channels [first, end) by up to `frames_at_once` frames, starting at frame `done` of the
  /// span.
  HWY_INLINE void advance_all(State* all, std::size_t span, std::size_t done, std::size_t first,
                              std::size_t end) const {
    const std::size_t row = origin_ + (span * a.span + done) * step_, step = step_,
                      frames = std::min(frames_at_once, length(span) - done);
    const FloatsIn x = a.x;
    const FloatsOut y = a.y;
    const bool writes = a.pass == iir_filter;
    FramesAhead ahead(x, y, row + frames_at_once * step + first, end - first, step);
    std::size_t channel = first;
    if constexpr (!Filter::compensated && Filter::sections > 1) {
      for (; writes && channel + side_by_side * lanes <= end; channel += side_by_side * lanes) {
        const std::size_t index = row + channel;
        filter_.advance_several(
            all + (channel - first) / lanes, frames,
            [=](std::size_t frame, std::size_t v)
                HWY_ATTR { return load(x, index + frame * step + v * lanes); },
            [=](std::size_t frame, std::size_t v, Vector value)
                HWY_ATTR { store(y, index + frame * step + v * lanes, value); },
            ahead);
      }
    }
    for_each_vector(channel, end, [&](std::size_t own, auto count) HWY_ATTR {
      const std::size_t index = row + own;
      advance(
          all[(own - first) / lanes], done, frames,
          [=, &ahead](std::size_t frame) HWY_ATTR {
            if ((own - first) % widest_vector == 0) ahead.step();
            return load(x, index + frame * step, count);
          },
          [=](std::size_t frame, Vector value) HWY_ATTR {
            if (writes) store(y, index + frame * step, value, count);
          });
    });
  }

  /// Advances one vector by `frames` frames, starting at frame `done` of the span.
  template <class Read, class Write>
  HWY_INLINE void advance(State& state, std::size_t done, std::size_t frames, const Read& read,
                          const Write& write) const {
    if (!weighs_ends(a)) return filter_.advance(state, frames, read, write);
    Filter::weigh(state, frames, a.responses.sub((iir_weighed + done - a.span) * states), read);
  }

  [[nodiscard]] std::size_t skipped() const { return a.pass == iir_ends ? a.span - a.tail : 0; }

  [[nodiscard]] std::size_t length(std::size_t span) const {
    if (a.pass == iir_fold || (a.pass == iir_ends && span == spans_ - 1)) return 0;
    return std::min<std::size_t>(a.span, a.frames - span * a.span);
  }

  /// Sets `count` lanes of `state`, from `lane` on, to the starting state of those channels in this span.
  void begin(std::size_t span, std::size_t channel, std::size_t count, State& state, std::size_t lane) const {
    Vector s[Filter::rows];
    for (Vector& row : s) row = hn::Zero(floats);
    if (span == 0 && a.pass != iir_fold && (a.pass == iir_ends || spans_ == 1)) {
      if (a.starts_steady != 0) {
        for (std::size_t k = 0; k < Filter::sections; ++k) {
          s[2 * k + 1] =
              load(a.x, origin_ + channel, count) * splat(a.coefficients[6 * Filter::sections + k]);
        }
      } else {
        for (std::size_t i = 0; i < Filter::rows; ++i) s[i] = load(a.state, i * a.channels + channel, count);
      }
      if (a.pass == iir_ends) {
        for (std::size_t i = 0; i < states; ++i) store(a.next_entries, i * a.channels + channel, s[i], count);
        return;
      }
    } else if (a.pass != iir_ends) {
      for (std::size_t term = std::min<std::size_t>(a.terms, span / a.stride + 1); term-- > 0;) {
        Vector rise[states];
        for (std::size_t i = 0; i < states; ++i) {
          rise[i] = load(a.entries, ((span - term * a.stride) * states + i) * a.channels + channel, count);
          for (std::size_t k = 0; k <= (i | 1); ++k)
            rise[i] = hn::MulAdd(splat(a.transition[i * states + k]), s[k], rise[i]);
        }
        for (std::size_t i = 0; i < states; ++i) s[i] += rise[i];
      }
    }
    for (std::size_t i = 0; i < Filter::rows; ++i) store(FloatsOut(state.at[i], lanes), lane, s[i], count);
  }

  void finish(std::size_t span, std::size_t channel, std::size_t count, const State& state,
              std::size_t lane) const {
    const auto save = [&](FloatsOut to, std::size_t first_row, std::size_t rows) HWY_ATTR {
      for (std::size_t i = 0; i < rows; ++i) {
        store(to, (first_row + i) * a.channels + channel, load(FloatsIn(state.at[i], lanes), lane, count),
              count);
      }
    };
    const bool is_last = span == spans_ - 1;
    if (a.pass == iir_fold) save(a.next_entries, span * states, states);
    if (a.pass == iir_ends && !is_last) save(a.next_entries, (span + 1) * states, states);
    if (a.pass == iir_filter && is_last) save(a.next_state, 0, Filter::rows);
  }

  const IirArgs& a;
  Filter filter_;
  std::size_t spans_, origin_, step_;
};

void run(const IirArgs& a, const Tile& tile) {
  with_constant<1, 2, 3, 5, 8, 102, 104, 201, 202, 203, 204, 205, 208>(
      a.variant, [&](auto variant) HWY_ATTR { Pass<variant>(a).run(tile); });
}
