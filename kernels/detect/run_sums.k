// Sums |x| over runs of 32 frames, the first step of following a channel's noise level.
//
// A run may be split between blocks. Its samples are always added in order, so that the sum does not depend
// on where the split is.
#ifndef DSP_KERNELS_RUN_SUMS_K
#define DSP_KERNELS_RUN_SUMS_K
#include "kernels/runtime/portable.h"

DSP_ARGUMENTS
DSP_CONSTANT uint noise_run = 32u;

/// Grid: per_sample(summed + frames, channels, noise_run).
struct RunSumsArgs {
  FloatsIn x;
  /// Each channel's factor, by which the sum of a complete run is multiplied.
  FloatsIn scales;
  /// Runs by channels. The first row already holds the sum of `summed` frames.
  FloatsOut sums;
  uint frames;
  uint channels;
  uint summed;
};
DSP_KERNEL(run_sums, RunSumsArgs, 0)

#ifdef DEVICE_CODE
MAIN(RunSumsArgs) {
  uint channel = GLOBAL_ID % a.channels, first = GLOBAL_ID / a.channels * noise_run;
  if (first >= a.summed + a.frames) return;
  float values[noise_run];
  UNROLL for (uint n = 0u; n < noise_run; ++n) {
    uint frame = min(max(first + n, a.summed) - a.summed, a.frames - 1u);
    values[n] = get(a.x, frame * a.channels + channel);
  }
  PRECISE float sum = first < a.summed ? get(a.sums, channel) : 0.0f;
  UNROLL for (uint n = 0u; n < noise_run; ++n) {
    sum += first + n >= a.summed && first + n < a.summed + a.frames ? abs(values[n]) : 0.0f;
  }
  put(a.sums, GLOBAL_ID, first + noise_run <= a.summed + a.frames ? sum * get(a.scales, channel) : sum);
}
#endif
#endif
