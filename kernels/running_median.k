// The exact median of each `width` consecutive frames, or what the middle one of them has above it.
//
// Each column keeps its window sorted. Taking one value out and putting one in is a single pass without a
// branch. A window of less than VARIANT has as many infinities below it as above, which keeps its middle
// fixed.
#ifndef DSP_KERNELS_RUNNING_MEDIAN_K
#define DSP_KERNELS_RUNNING_MEDIAN_K
#include "kernels/portable.h"

DSP_ARGUMENTS
/// Grid: per_sample(frames, channels, run).
struct RunningMedianArgs {
  FloatsIn x;
  FloatsOut y;
  /// The samples of `x`, which has `width - 1` frames more, and of `y`.
  uint inputs;
  uint count;
  uint channels;
  /// Odd.
  uint width;
  uint run;
  uint subtracts;
};
DSP_KERNEL(running_median, RunningMedianArgs, 128)

#ifdef DEVICE_CODE
#define SIZE uint(VARIANT)
#define ENDLESS float_of(0x7f800000u)
// A small window would wait for its loads, unless several are under way.
#define AHEAD (VARIANT < 32 ? 4u : 1u)

MAIN(RunningMedianArgs) {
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
        float middle = sorted[SIZE / 2u];
        put(a.y, index, a.subtracts != 0u ? get(a.x, index + a.width / 2u * a.channels) - middle : middle);
      }
    }
  }
}
#endif
#endif
