// The steps from run_sums.k to each channel's noise level. Each takes an order statistic of eight rows, which
// spikes hardly move. core/primitives/noise_tracker.h describes the method.
#ifndef DSP_KERNELS_TRACK_NOISE_K
#define DSP_KERNELS_TRACK_NOISE_K
#include "kernels/detect/thresholds.h"

DSP_ARGUMENTS
DSP_CONSTANT uint noise_fold = 8u;
/// The steps: from runs to pieces, from pieces to quick estimates, and from those to levels.
DSP_CONSTANT uint track_pieces = 0u, track_quick = 1u, track_levels = 2u;
/// A level or a threshold that no sample reaches.
DSP_CONSTANT float noise_silent = 1e37f;

/// Grid: per_sample(rows, channels).
struct TrackNoiseArgs {
  /// Row r of `y` comes from the rows r * hop + k * stride, for k from 0 to 7.
  FloatsIn x;
  /// See thresholds.h.
  FloatsIn constants;
  FloatsOut y;
  uint rows;
  uint channels;
  uint hop;
  uint stride;
  uint step;
};
DSP_KERNEL(track_noise, TrackNoiseArgs, 0)

#define ORDER_PAIR(i, j) low = MIN_OF(v[i], v[j]), v[j] = MAX_OF(v[i], v[j]), v[i] = low
#define ORDER_PAIRS(i, j, k, l) ORDER_PAIR(i, j), ORDER_PAIR(k, l)
#define IS_WITHIN(p, q, ratio) (MAX_OF(p, q) <= CONSTANT(ratio) * MIN_OF(p, q))

/// Declares `result` from the array `v`. `T` is float or a CPU vector, and `of` converts a float to `T`. The
/// caller defines MIN_OF, MAX_OF, CHOOSE and CONSTANT. The network sorts as far as these sums need it.
#define TRACK_NOISE(T, of)                                                                        \
  T latest = v[7], low;                                                                           \
  ORDER_PAIRS(0, 1, 2, 3);                                                                        \
  ORDER_PAIRS(4, 5, 6, 7);                                                                        \
  ORDER_PAIRS(0, 2, 1, 3);                                                                        \
  ORDER_PAIRS(4, 6, 5, 7);                                                                        \
  ORDER_PAIRS(1, 2, 5, 6);                                                                        \
  ORDER_PAIRS(0, 4, 1, 5);                                                                        \
  ORDER_PAIRS(2, 6, 3, 7);                                                                        \
  ORDER_PAIRS(2, 4, 3, 5);                                                                        \
  T result = of(0.5f) * (v[3] + v[4]), learned = CONSTANT(noise_learned);                         \
  if (a.step == track_pieces) {                                                                   \
    result = of(0.5f) * (v[1] + v[2]);                                                            \
    result = CHOOSE(result <= CONSTANT(noise_flat), learned, result);                             \
  }                                                                                               \
  if (a.step == track_levels) {                                                                   \
    result = CHOOSE(IS_WITHIN(result, learned, noise_slow_ratio), learned, result);               \
    result = CHOOSE(IS_WITHIN(latest, result, noise_quick_ratio), result, latest);                \
    result = CHOOSE(result <= of(0.0f), of(noise_silent), MAX_OF(result, CONSTANT(noise_floor))); \
  }

#ifdef DEVICE_CODE
#define MIN_OF min
#define MAX_OF max
#define CHOOSE(condition, yes, no) ((condition) ? (yes) : (no))
#define CONSTANT(row) get(a.constants, (row) * a.channels + channel)

MAIN(TrackNoiseArgs) {
  uint channel = GLOBAL_ID % a.channels, row = GLOBAL_ID / a.channels;
  if (row >= a.rows) return;
  float v[noise_fold];
  UNROLL for (uint k = 0u; k < noise_fold; ++k) v[k] =
      get(a.x, (row * a.hop + k * a.stride) * a.channels + channel);
  TRACK_NOISE(float, float)
  put(a.y, GLOBAL_ID, result);
}
#endif
#endif
