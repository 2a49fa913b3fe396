// Copies a buffer, to measure memory bandwidth as a baseline: one read and one write for each element.
#ifndef DSP_KERNELS_STREAM_COPY_K
#define DSP_KERNELS_STREAM_COPY_K
#include "kernels/runtime/portable.h"

DSP_ARGUMENTS
/// Floats that a thread moves at once.
DSP_CONSTANT uint stream_copy_run = 4u;

/// Grid: per_element(threads). Threads stride over the data; `count` is a multiple of `stream_copy_run`.
struct StreamCopyArgs {
  FloatsIn x;
  FloatsOut y;
  uint count;
  uint threads;
};
DSP_KERNEL(stream_copy, StreamCopyArgs, 0)

#ifdef DEVICE_CODE
MAIN(StreamCopyArgs) {
  if (GLOBAL_ID >= a.threads) return;
  for (uint quad = GLOBAL_ID; quad < a.count / stream_copy_run; quad += a.threads)
    put4(a.y, quad, get4(a.x, quad));
}
#endif
#endif
