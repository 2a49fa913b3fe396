// Exact selection of an order statistic, such as the median, without sorting. row_median.k and reference.k
// share it. It compiles as CUDA, GLSL and host C++.
#ifndef DSP_KERNELS_SELECT_RANK_H
#define DSP_KERNELS_SELECT_RANK_H
#include "kernels/runtime/portable.h"

DSP_SHARED
/// The statistics of a set of values. The first three are medians, which for an even count take the mean, the
/// lower or the upper of the two middle values.
DSP_CONSTANT uint statistic_median = 0u, statistic_lower = 1u, statistic_upper = 2u, statistic_mean = 3u;

/// An interpolated order statistic. With indices from 0, its value is
///   (1 - share_below) * sorted[place] + share_below * sorted[place - 1]
struct Rank {
  uint place;
  float share_below;
};

DSP_FUNCTION Rank median_rank(uint count, uint statistic) {
  Rank rank;
  rank.place = statistic == statistic_lower ? (count - 1u) / 2u : count / 2u;
  rank.share_below = statistic == statistic_median && count % 2u == 0u ? 0.5f : 0.0f;
  return rank;
}
DSP_SHARED_END

/// The value of `rank`, given `lower` = sorted[place - 1] and `upper` = sorted[place]. `of` converts a float
/// to their type.
#define VALUE_AT(rank, of, lower, upper) \
  (rank.share_below == 0.0f ? (upper)    \
                            : of(rank.share_below) * (lower) + of(1.0f - rank.share_below) * (upper))

#ifdef DEVICE_CODE
/// Maps floats to unsigned integers in the same order. `value_of` is the inverse.
FUNCTION uint key_of(float value) { return bits_of(value) ^ (uint(int(bits_of(value)) >> 31) | 0x80000000u); }
FUNCTION float value_of(uint key) { return float_of(key ^ (uint(int(~key) >> 31) | 0x80000000u)); }
#define LEFT_OUT float_of(0x7f800000u)

/// Without PRECISE, a driver may add the two values before it halves them, which can overflow.
FUNCTION float value_at(Rank rank, float lower, float upper) {
  PRECISE float value = VALUE_AT(rank, float, lower, upper);
  return value;
}

/// The interval that the search has narrowed down to: `below` values are less than `bottom`, and `under_top`
/// values are less than `top`.
struct Bracket {
  float bottom;
  float top;
  uint below;
  uint under_top;
};

/// The search switches to bisection after FREE_GUESSES guesses, or after FREE_STALLS guesses that excluded no
/// value from the bracket.
#define FREE_GUESSES 12u
#define FREE_STALLS 3u
/// Bisection closes any interval of floats in 32 steps. Only a NaN could keep the search going for longer.
#define MAX_GUESSES 64u

/// Moves one end of the bracket to `pivot`, which has `count` values below it. If `count` equals `place`,
/// both ends move there.
FUNCTION Bracket narrowed(Bracket old, float pivot, uint count, uint place) {
  if (count <= place) {
    old.bottom = pivot;
    old.below = count;
  }
  if (count >= place) {
    old.top = pivot;
    old.under_top = count;
  }
  return old;
}

FUNCTION float next_guess(Bracket now, float pivot, float step, uint place) {
  float width = now.top - now.bottom;
  return width < LEFT_OUT
             ? now.bottom + width * rough_quotient(float(place - now.below), float(now.under_top - now.below))
             : pivot + step;
}

/// A pivot above `lowest`, and halfway to `highest` when counting representable floats.
FUNCTION float halfway(float lowest, float highest) {
  float middle = value_of(key_of(lowest) + (key_of(highest) - key_of(lowest)) / 2u);
  return middle > lowest ? middle : highest;
}

/// Sets `result` to the mean, or to the value of `rank`, of `counted` values (at least 1) that are spread
/// over a team of threads. The kernel defines the reductions team_sum, team_min and team_max, and
/// FOR_EACH_VALUE(statement), which runs the statement with each of a thread's values as `value`, and may pad
/// with LEFT_OUT.
///
/// The search looks for a pivot with exactly `rank.place` values below it. It starts at the mean, and takes
/// steps sized for a Gaussian distribution until it has bracketed the rank; then it interpolates linearly.
/// Noise takes three or four guesses. Ties and skewed distributions fall back on bisection. The guesses
/// affect only the speed, never the result.
#define FIND_STATISTIC(is_mean, rank, counted, result)                                                     \
  float sum = 0.0f;                                                                                        \
  FOR_EACH_VALUE(sum += value == LEFT_OUT ? 0.0f : value)                                                  \
  result = team_sum(sum) / float(counted);                                                                 \
  if (!(is_mean)) {                                                                                        \
    float pivot = abs(result) < LEFT_OUT ? result : 0.0f, shortfall = 0.0f, lowest = 0.0f, highest = 0.0f; \
    FOR_EACH_VALUE(shortfall += max(pivot - value, 0.0f))                                                  \
    float spacing = rough_quotient(6.2831853f * team_sum(shortfall), float(counted) * float(counted));     \
    Bracket now;                                                                                           \
    now.bottom = -LEFT_OUT;                                                                                \
    now.top = LEFT_OUT;                                                                                    \
    now.below = 0u;                                                                                        \
    now.under_top = counted;                                                                               \
    for (uint guess = 0u, stalls = 0u; guess < MAX_GUESSES; ++guess) {                                     \
      float own = 0.0f;                                                                                    \
      FOR_EACH_VALUE(own += value < pivot ? 1.0f : 0.0f)                                                   \
      uint count = team_sum(uint(own));                                                                    \
      stalls += count == now.below || count == now.under_top ? 1u : 0u;                                    \
      now = narrowed(now, pivot, count, rank.place);                                                       \
      bool is_found =                                                                                      \
          count == rank.place || (now.below + 1u == rank.place && now.under_top == rank.place + 1u);       \
      pivot = next_guess(now, pivot, spacing * float(int(rank.place - count)), rank.place);                \
      spacing *= 1.5f;                                                                                     \
      if (is_found || stalls >= FREE_STALLS || guess >= FREE_GUESSES || !(abs(pivot) < LEFT_OUT)) {        \
        lowest = LEFT_OUT;                                                                                 \
        highest = -LEFT_OUT;                                                                               \
        FOR_EACH_VALUE(if (value >= now.bottom) lowest = min(lowest, value);                               \
                       if (value < now.top) highest = max(highest, value))                                 \
        lowest = value_of(team_min(key_of(lowest)));                                                       \
        highest = value_of(team_max(key_of(highest)));                                                     \
        if (is_found || !(lowest < highest)) break;                                                        \
        pivot = halfway(lowest, highest);                                                                  \
      }                                                                                                    \
    }                                                                                                      \
    result = value_at(rank, min(lowest, highest), max(lowest, highest));                                   \
  }
#endif

#endif
