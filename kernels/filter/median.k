// Running median over `width` frames, as scipy.ndimage.median_filter. With `subtracts`, the output is the
// window's centre sample minus the median.
//
// Each thread keeps the window of one channel sorted. One branch-free pass removes the oldest value and
// inserts the newest. A window shorter than VARIANT is padded equally with -infinity and +infinity, so the
// median is always the middle element. On a GPU, windows of 3 to 9 frames are instead sorted afresh, four at
// a time, and the values that the four have in common are sorted once.
#ifndef DSP_KERNELS_MEDIAN_K
#define DSP_KERNELS_MEDIAN_K
#include "kernels/runtime/portable.h"

DSP_ARGUMENTS
/// The `run` for windows of up to 9.
DSP_CONSTANT uint median_short_run = 16u;

/// Grid: per_sample(frames, channels, run).
struct MedianArgs {
  FloatsIn x;
  FloatsOut y;
  /// The lengths in samples of `x` and of `y`. `x` has `width - 1` frames more than `y`.
  uint inputs;
  uint count;
  uint channels;
  /// Odd.
  uint width;
  uint run;
  uint subtracts;
};
DSP_KERNEL(median, MedianArgs, 128)

#ifdef DEVICE_CODE
#define SIZE uint(VARIANT)
#define ENDLESS float_of(0x7f800000u)

#if VARIANT >= 3 && VARIANT <= 9
#define AT_ONCE median_short_run

struct Sorted {
  float at[VARIANT];
};

/// Inserts `value`, and drops the largest element. The compiler removes every comparison that cannot affect a
/// median.
FUNCTION Sorted with(Sorted old, float value) {
  Sorted next;
  next.at[0] = min(old.at[0], value);
  UNROLL for (uint k = 1u; k < SIZE; ++k) next.at[k] = max(old.at[k - 1u], min(old.at[k], value));
  return next;
}

LOADING_MAIN(MedianArgs, 128, 8) {
  uint channel = GLOBAL_ID % a.channels, first = GLOBAL_ID / a.channels * a.run;
  uint end = a.count / a.channels;
  if (first >= end) return;
  uint start = first * a.channels + channel;
  float values[AT_ONCE + SIZE - 1u];
  UNROLL for (uint n = 0u; n < AT_ONCE + SIZE - 1u; ++n) values[n] =
      get(a.x, min(start + n * a.channels, a.inputs - 1u));
  UNROLL for (uint four = 0u; four < AT_ONCE; four += 4u) {
    Sorted of_four;
    UNROLL for (uint k = 0u; k < SIZE; ++k) of_four.at[k] = ENDLESS;
    UNROLL for (uint k = 4u; k <= SIZE; ++k) of_four = with(of_four, values[four + k - 1u]);
    UNROLL for (uint two = 0u; two < 2u; ++two) {
      Sorted of_two = with(with(of_four, values[four + (two == 0u ? 1u : SIZE)]),
                           values[four + (two == 0u ? 2u : SIZE + 1u)]);
      UNROLL for (uint one = 0u; one < 2u; ++one) {
        uint n = four + 2u * two + one;
        float window_median = with(of_two, values[n + one * (SIZE - 1u)]).at[SIZE / 2u];
        if (first + n < end)
          put(a.y, start + n * a.channels,
              a.subtracts != 0u ? values[n + SIZE / 2u] - window_median : window_median);
      }
    }
  }
}
#else
// The frames loaded at once. A small window has too little arithmetic to hide the latency of a single load.
#define AHEAD (VARIANT < 32 ? 4u : 1u)

MAIN(MedianArgs) {
  uint channel = GLOBAL_ID % a.channels, first = GLOBAL_ID / a.channels * a.run,
       frames = a.count / a.channels;
  if (first >= frames) return;
  uint start = first * a.channels + channel, steps = min(a.run, frames - first) + a.width - 1u;

  float sorted[VARIANT];
  UNROLL for (uint k = 0u; k < SIZE; ++k) sorted[k] = 2u * k + a.width < SIZE ? -ENDLESS : ENDLESS;
  for (uint done = 0u; done < steps; done += AHEAD) {
    float coming[AHEAD], going[AHEAD];
    UNROLL for (uint n = 0u; n < AHEAD; ++n) {
      uint frame = min(done + n, steps - 1u);
      coming[n] = get(a.x, start + frame * a.channels);
      going[n] = frame < a.width ? ENDLESS : get(a.x, start + (frame - a.width) * a.channels);
    }
    UNROLL for (uint n = 0u; n < AHEAD; ++n) {
      float below = -ENDLESS;
      UNROLL for (uint k = 0u; k + 1u < SIZE; ++k) {
        float staying = sorted[k] < going[n] ? sorted[k] : sorted[k + 1u];
        sorted[k] = max(below, min(staying, coming[n]));
        below = staying;
      }
      sorted[SIZE - 1u] = max(below, coming[n]);
      if (done + n + 1u >= a.width && done + n < steps) {
        uint index = start + (done + n + 1u - a.width) * a.channels;
        float window_median = sorted[SIZE / 2u];
        put(a.y, index,
            a.subtracts != 0u ? get(a.x, index + a.width / 2u * a.channels) - window_median : window_median);
      }
    }
  }
}
#endif
#endif
#endif
