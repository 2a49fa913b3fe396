// What the kernels share that pick exact ranks. It compiles as CUDA, GLSL and host C++.
#ifndef DSP_KERNELS_MIDDLE_H
#define DSP_KERNELS_MIDDLE_H
#include "kernels/portable.h"

DSP_SHARED
/// What stands for a set of values: a median that takes the mean, the lower or the upper of two middle
/// values, or the mean of all.
DSP_CONSTANT uint centre_median = 0u, centre_lower = 1u, centre_upper = 2u, centre_mean = 3u;

/// The value at `place` in sorted order, counted from 0, mixed with this share of the one before it.
struct Rank {
  uint place;
  float share_below;
};

DSP_FUNCTION Rank middle_of(uint count, uint statistic) {
  Rank rank;
  rank.place = statistic == centre_lower ? (count - 1u) / 2u : count / 2u;
  rank.share_below = statistic == centre_median && count % 2u == 0u ? 0.5f : 0.0f;
  return rank;
}
DSP_SHARED_END

/// `of` makes the values' type of a float.
#define VALUE_AT(rank, of, lower, upper) \
  (rank.share_below == 0.0f ? (upper)    \
                            : of(rank.share_below) * (lower) + of(1.0f - rank.share_below) * (upper))

#ifdef DEVICE_CODE
FUNCTION uint key_of(float value) { return bits_of(value) ^ (uint(int(bits_of(value)) >> 31) | 0x80000000u); }
FUNCTION float value_of(uint key) { return float_of(key ^ (uint(int(~key) >> 31) | 0x80000000u)); }
#define LEFT_OUT 0xffffffffu

/// Sets `result` for `counted` order-preserving keys, at least 1, that are spread over several threads. The
/// kernel defines FOR_EACH_KEY(statement), which names `key`, and team_sum, team_min and team_max. Bisecting
/// on the bits finds a pivot with `rank.place` keys below it, or else the tie that spans that place.
/// Raw counts are full of ties, so when three bits in a row part nothing, it looks whether only one value is
/// left.
#define FIND_CENTRE(is_mean, rank, counted, result)                                                 \
  if (is_mean) {                                                                                    \
    float sum = 0.0f;                                                                               \
    FOR_EACH_KEY(sum += key == LEFT_OUT ? 0.0f : value_of(key))                                     \
    result = team_sum(sum) / float(counted);                                                        \
  } else {                                                                                          \
    uint pivot = 0u, below = 0u, under_top = counted, stalls = 0u;                                  \
    for (uint bit = 0x80000000u; bit != 0u && below != rank.place; bit >>= 1) {                     \
      uint count = 0u;                                                                              \
      FOR_EACH_KEY(count += key < (pivot | bit) ? 1u : 0u)                                          \
      count = team_sum(count);                                                                      \
      stalls = (count == below || count == under_top) && bit < 0x800000u ? stalls + 1u : 0u;        \
      if (count <= rank.place) {                                                                    \
        pivot |= bit;                                                                               \
        below = count;                                                                              \
      } else {                                                                                      \
        under_top = count;                                                                          \
      }                                                                                             \
      if (stalls == 3u) {                                                                           \
        uint least = LEFT_OUT, most = 0u;                                                           \
        FOR_EACH_KEY(if (key - pivot < bit) {                                                       \
          least = min(least, key);                                                                  \
          most = max(most, key);                                                                    \
        })                                                                                          \
        if (team_min(least) == team_max(most)) break;                                               \
      }                                                                                             \
    }                                                                                               \
    uint lower = 0u, upper = LEFT_OUT;                                                              \
    FOR_EACH_KEY(lower = max(lower, key < pivot ? key : 0u);                                        \
                 upper = min(upper, key < pivot ? LEFT_OUT : key))                                  \
    lower = team_max(lower);                                                                        \
    upper = team_min(upper);                                                                        \
    result = VALUE_AT(rank, float, value_of(below == rank.place ? lower : upper), value_of(upper)); \
  }
#endif

#endif
