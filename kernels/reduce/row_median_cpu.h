// CPU code of row_median.k. It selects a rank by counting, which vectorises better than sorting: guess a
// pivot, count the values at or below it, and interpolate a better pivot. Once the rank is near, the few
// values around it are gathered and ranked among themselves. The first guess is the row's mean plus the
// average difference between result and mean in earlier rows. The guesses affect only the speed, never the
// result.

/// Rows up to this length are sorted instead, with one row in each lane.
inline constexpr std::size_t short_row = 24;

/// Calls `visit(column, count, mask)` for each vector of a row. The mask has the columns with that role.
template <class Visit>
HWY_INLINE void for_each_with_role(const RowMedianArgs& a, uint role, const Visit& visit) {
  const WordsIn roles = a.roles;
  if (a.counted == a.columns) {
    return for_each_vector(0, a.columns, [=](std::size_t column, auto count) HWY_ATTR {
      visit(column, count, hn::FirstN(floats, count));
    });
  }
  for_each_vector(0, a.columns, [=](std::size_t column, auto count) HWY_ATTR {
    visit(column, count,
          hn::RebindMask(floats, hn::TestBit(load(roles, column, count), hn::Set(words, role))));
  });
}

class MedianSearch {
 public:
  explicit MedianSearch(const RowMedianArgs& arguments)
      : a(arguments),
        size_((a.columns + stride - 1) / stride * stride),
        values_(scratch<0>(size_).address(0)),
        gathered_(scratch<1>(size_ + few).address(0)) {
    std::fill(values_ + a.columns / lanes * lanes, values_ + size_, infinity);
  }

  float of_row(std::size_t start) {
    const FloatsIn x = a.x.sub(start, a.columns);
    Vector sums[2] = {hn::Zero(floats), hn::Zero(floats)};
    for_each_with_role(a, role_counts,
                       [x, values = values_, &sums](std::size_t column, auto count, auto counts) HWY_ATTR {
                         const Vector value = load(x, column, count);
                         hn::StoreU(hn::IfThenElse(counts, value, splat(infinity)), floats, values + column);
                         sums[0] = std::exchange(sums[1], sums[0] + hn::IfThenElseZero(counts, value));
                       });
    const float mean = hn::GetLane(hn::SumOfLanes(floats, sums[0] + sums[1])) / static_cast<float>(a.counted);
    const auto [lower, upper] = pair_at_rank(
        mean + lead_, {{a.x, start + a.columns, a.columns}, {a.y, start, a.subtracts * a.columns}});
    const float result = VALUE_AT(a.rank, float, lower, upper);
    learn(lead_, result - mean, rows_seen_);
    return result;
  }

 private:
  static constexpr std::size_t stride = 4 * lanes;
  /// The most values that are ranked among themselves.
  static constexpr std::size_t few = 32;
  /// Gathering pays only where one instruction packs a vector's chosen lanes.
  static constexpr bool gathers = lanes == widest_vector;
  struct Pair {
    float lower, upper;
  };
  /// The prefetches of the next row, and of this row's output.
  struct Coming {
    Lookahead input, output;

    HWY_INLINE void step() {
      input.step();
      output.step();
    }
  };

  static HWY_INLINE void tally(hn::Vec<Ints>& counts, hn::Mask<Floats> mask) {
    const auto which = hn::RebindMask(ints, mask);
    // With mask registers, this is one instruction.
    if constexpr (lanes == widest_vector) {
      counts = hn::IfThenElse(which, counts + hn::Set(ints, 1), counts);
    } else {
      counts -= hn::VecFromMask(ints, which);
    }
  }

  [[nodiscard]] HWY_INLINE int count_up_to(float pivot, Coming& coming) const {
    hn::Vec<Ints> counts[4] = {hn::Zero(ints), hn::Zero(ints), hn::Zero(ints), hn::Zero(ints)};
    for (std::size_t index = 0; index < size_; index += stride) {
      coming.step();
      UNROLL for (std::size_t k = 0; k < 4; ++k)
          tally(counts[k], hn::LoadU(floats, values_ + index + k * lanes) <= splat(pivot));
    }
    return hn::GetLane(hn::SumOfLanes(ints, (counts[0] + counts[1]) + (counts[2] + counts[3])));
  }

  /// The wanted pair, if it is among the values above `bottom` and up to `top`, and those are `few`.
  [[nodiscard]] HWY_INLINE std::optional<Pair> pair_between(float bottom, float top, Coming& coming) {
    hn::Vec<Ints> belows = hn::Zero(ints);
    std::size_t found = 0;
    float* const gathered = gathered_;
    for (const float *at = values_, *end = values_ + size_; at < end; at += 2 * lanes) {
      coming.step();
      UNROLL for (std::size_t k = 0; k < 2; ++k) {
        const Vector value = hn::LoadU(floats, at + k * lanes);
        const auto is_below = value <= splat(bottom), is_inside = hn::AndNot(is_below, value <= splat(top));
        tally(belows, is_below);
        hn::StoreU(hn::Compress(value, is_inside), floats, gathered + found);
        found += hn::CountTrue(floats, is_inside);
      }
    }
    learn(spacing_, (top - bottom) / static_cast<float>(found + 1), gaps_seen_);
    const int rank = static_cast<int>(a.rank.place) - hn::GetLane(hn::SumOfLanes(ints, belows));
    if (found > few || rank < 1 || rank >= static_cast<int>(found)) return std::nullopt;

    constexpr std::size_t vectors = few / lanes;
    Vector values[vectors], lower = splat(infinity), upper = lower;
    hn::Vec<Ints> at_most[vectors];
    for (std::size_t v = 0; v < vectors; ++v) hn::StoreU(lower, floats, gathered + found + v * lanes);
    UNROLL for (std::size_t v = 0; v < vectors; ++v) {
      values[v] = hn::LoadU(floats, gathered + v * lanes);
      at_most[v] = hn::Zero(ints);
    }
    UNROLL for (std::size_t index = 0; index < few; ++index) {
      if (index % 4 == 0) coming.step();
      for (std::size_t v = 0; v < vectors; ++v) tally(at_most[v], splat(gathered[index]) <= values[v]);
    }
    UNROLL for (std::size_t v = 0; v < vectors; ++v) {
      const auto from = [&](int place) HWY_ATTR {
        return hn::IfThenElse(hn::RebindMask(floats, at_most[v] < hn::Set(ints, place)), splat(infinity),
                              values[v]);
      };
      lower = hn::Min(lower, from(rank));
      upper = hn::Min(upper, from(rank + 1));
    }
    return Pair{hn::GetLane(hn::MinOfLanes(floats, lower)), hn::GetLane(hn::MinOfLanes(floats, upper))};
  }

  /// The largest value at or below `top`, and the smallest above `bottom`.
  [[nodiscard]] HWY_INLINE Pair nearest(float top, float bottom) const {
    Vector lower[2] = {splat(-infinity), splat(-infinity)}, upper[2] = {splat(infinity), splat(infinity)};
    for (std::size_t index = 0; index < size_; index += 2 * lanes) {
      UNROLL for (std::size_t k = 0; k < 2; ++k) {
        const Vector value = hn::LoadU(floats, values_ + index + k * lanes);
        lower[k] = hn::Max(lower[k], hn::IfThenElse(value <= splat(top), value, splat(-infinity)));
        upper[k] = hn::Min(upper[k], hn::IfThenElse(value > splat(bottom), value, splat(infinity)));
      }
    }
    return {hn::GetLane(hn::MaxOfLanes(floats, hn::Max(lower[0], lower[1]))),
            hn::GetLane(hn::MinOfLanes(floats, hn::Min(upper[0], upper[1])))};
  }

  /// The values of rank `a.rank.place` and the next, counted from 1. The search starts at `pivot`, and
  /// prefetches `coming` as it goes.
  Pair pair_at_rank(float pivot, Coming coming) {
    constexpr int free_guesses = 7;
    // From this far, `spacing_` predicts the place of the rank to within a few values.
    constexpr int near = 16;
    // Bisection closes any interval of floats within this many steps; only a NaN could keep the search going.
    constexpr int max_guesses = 320;
    constexpr float largest = std::numeric_limits<float>::max();
    const int wanted = static_cast<int>(a.rank.place);
    float bottom = -infinity, top = largest, step_size = spacing_;
    int at_bottom = 0, at_top = static_cast<int>(a.counted);

    for (int guesses = 1; guesses < max_guesses; ++guesses) {
      if (!(std::abs(pivot) < largest)) pivot = 0;
      const int count = count_up_to(pivot, coming);
      if (gathers && guesses < 4 && spacing_ > 0 && std::abs(wanted - count) <= near) {
        const float guess = pivot + spacing_ * static_cast<float>(wanted - count), reach = 10 * spacing_;
        if (const auto pair = pair_between(guess - reach, guess + reach, coming)) return *pair;
      }
      if (count == wanted) {
        const Pair pair = nearest(pivot, pivot);
        learn(spacing_, pair.upper - pair.lower, gaps_seen_);
        return pair;
      }
      (count < wanted ? bottom : top) = pivot;
      (count < wanted ? at_bottom : at_top) = count;

      if (guesses >= free_guesses) {
        // Ties or a skewed row defeat interpolation: shrink the bracket to the values in it, and bisect.
        const auto [highest, lowest] = nearest(top, bottom);
        if (!(lowest < highest)) return {highest, highest};
        top = highest;
        pivot = 0.5F * lowest + 0.5F * highest;
        if (!(pivot >= lowest && pivot < highest)) pivot = lowest;
      } else if (bottom > -infinity && top < largest) {
        pivot = bottom + (top - bottom) * (static_cast<float>(wanted - at_bottom) /
                                           static_cast<float>(at_top - at_bottom));
      } else {
        pivot += step_size * static_cast<float>(wanted - count);
        step_size *= 1.5F;
      }
    }
    return {top, top};
  }

  static void learn(float& average, float value, std::size_t& seen) {
    if (std::abs(value) < infinity)
      average += (value - average) * std::max(1.0F / static_cast<float>(++seen), 1.0F / 32);
  }

  const RowMedianArgs& a;
  std::size_t size_;
  float *values_, *gathered_;
  /// Running averages of the gap between neighbouring values at the rank, and of the result minus the row's
  /// mean.
  float spacing_ = 0, lead_ = 0;
  std::size_t gaps_seen_ = 0, rows_seen_ = 0;
};

float mean_of_row(const RowMedianArgs& a, std::size_t start) {
  Vector sum = hn::Zero(floats);
  double total = 0;
  for_each_with_role(a, role_counts, [&](std::size_t column, auto count, auto counts) HWY_ATTR {
    sum += hn::IfThenElseZero(counts, load(a.x, start + column, count));
    // Partial sums of 64 vectors in float, added up in double, keep a long row accurate.
    if (column / lanes % 64 == 63)
      total += hn::GetLane(hn::SumOfLanes(floats, std::exchange(sum, hn::Zero(floats))));
  });
  return static_cast<float>((total + hn::GetLane(hn::SumOfLanes(floats, sum))) / a.counted);
}

HWY_INLINE void put_row(const RowMedianArgs& a, std::size_t row, float value) {
  if (a.subtracts == 0) return a.y.put(row, value);
  const FloatsIn x = a.x.sub(row * a.columns, a.columns);
  const FloatsOut y = a.y.sub(row * a.columns, a.columns);
  for_each_with_role(a, role_changes, [=](std::size_t column, auto count, auto changes) HWY_ATTR {
    store(y, column, load(x, column, count) - hn::IfThenElseZero(changes, splat(value)), count);
  });
}

/// Repeats each row's statistic once for each column, so that the subtraction can use vectors that cross from
/// one row into the next.
HWY_INLINE void subtract_from_short_rows(const RowMedianArgs& a, std::size_t first, std::size_t count,
                                         Vector estimates) {
  float values[lanes], spread[(short_row + 1) * lanes];
  hn::StoreU(estimates, floats, values);
  for (std::size_t lane = 0; lane < count; ++lane) {
    for (std::size_t column = 0; column < a.columns; column += lanes)
      hn::StoreU(splat(values[lane]), floats, spread + lane * a.columns + column);
  }
  for (std::size_t column = 0; column < a.columns && a.counted != a.columns; ++column) {
    if ((a.roles[column] & role_changes) != 0) continue;
    for (std::size_t lane = 0; lane < count; ++lane) spread[lane * a.columns + column] = 0;
  }
  const FloatsIn x = a.x.sub(first * a.columns);
  const FloatsOut y = a.y.sub(first * a.columns);
  for_each_vector(0, count * a.columns, [&](std::size_t index, auto size) HWY_ATTR {
    store(y, index, load(x, index, size) - hn::LoadU(floats, spread + index), size);
  });
}

void short_rows(const RowMedianArgs& a, std::size_t first, std::size_t count) {
  Vector sorted[short_row], sum = hn::Zero(floats);
  float values[lanes] = {};
  std::size_t size = 0;
  for (std::size_t column = 0; column < a.columns; ++column) {
    if (a.counted != a.columns && (a.roles[column] & role_counts) == 0) continue;
    for (std::size_t lane = 0; lane < count; ++lane) values[lane] = a.x[(first + lane) * a.columns + column];
    Vector moving = hn::LoadU(floats, values);
    sum += moving;
    for (std::size_t place = 0; place < size && a.is_mean == 0; ++place) {
      moving = hn::Max(moving, std::exchange(sorted[place], hn::Min(sorted[place], moving)));
    }
    sorted[size++] = moving;
  }
  const Vector estimates = a.is_mean != 0
                               ? sum / splat(static_cast<float>(size))
                               : VALUE_AT(a.rank, splat, sorted[a.rank.place - 1], sorted[a.rank.place]);
  if (a.subtracts == 0) return store(a.y, first, estimates, count);
  subtract_from_short_rows(a, first, count, estimates);
}

void run(const RowMedianArgs& a, const Tile& tile) {
  if (a.columns <= short_row) {
    for_each_vector(tile.first_row, tile.end_row,
                    [&](std::size_t row, std::size_t count) HWY_ATTR { short_rows(a, row, count); });
  } else if (a.is_mean != 0) {
    for (std::size_t row = tile.first_row; row < tile.end_row; ++row)
      put_row(a, row, mean_of_row(a, row * a.columns));
  } else {
    MedianSearch search(a);
    for (std::size_t row = tile.first_row; row < tile.end_row; ++row)
      put_row(a, row, search.of_row(row * a.columns));
  }
}
