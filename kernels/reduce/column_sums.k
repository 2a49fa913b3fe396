// Partial sums for the mean of each channel: the sum of x[n] - x[0] over each run of frames.
//
// Subtracting the first sample keeps the precision of a signal on a large offset, and makes the sum of a
// constant channel exactly 0.
#ifndef DSP_KERNELS_COLUMN_SUMS_K
#define DSP_KERNELS_COLUMN_SUMS_K
#include "kernels/runtime/portable.h"

DSP_ARGUMENTS
DSP_CONSTANT uint column_sums_run = 256u;

/// Grid: per_sample(frames, channels, column_sums_run).
struct ColumnSumsArgs {
  FloatsIn x;
  /// Shape [runs][channels].
  FloatsOut sums;
  uint frames;
  uint channels;
};
DSP_KERNEL(column_sums, ColumnSumsArgs, 0)

#ifdef DEVICE_CODE
MAIN(ColumnSumsArgs) {
  uint channel = GLOBAL_ID % a.channels, first = GLOBAL_ID / a.channels * column_sums_run;
  if (first >= a.frames) return;
  float origin = get(a.x, channel);
  PRECISE float sum = 0.0f;
  for (uint frame = first; frame < min(first + column_sums_run, a.frames); ++frame) {
    sum += get(a.x, frame * a.channels + channel) - origin;
  }
  put(a.sums, GLOBAL_ID, sum);
}
#endif
#endif
