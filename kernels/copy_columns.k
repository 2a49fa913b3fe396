// Copies the listed channels of each frame, and leaves the others alone.
#ifndef DSP_KERNELS_COPY_COLUMNS_K
#define DSP_KERNELS_COPY_COLUMNS_K
#include "kernels/portable.h"

DSP_ARGUMENTS
/// Grid: per_sample(frames, count).
struct CopyColumnsArgs {
  FloatsIn x;
  FloatsOut y;
  WordsIn columns;
  uint frames;
  uint channels;
  uint count;
};
DSP_KERNEL(copy_columns, CopyColumnsArgs, 0)

#ifdef DEVICE_CODE
MAIN(CopyColumnsArgs) {
  uint frame = GLOBAL_ID / a.count;
  if (frame >= a.frames) return;
  uint index = frame * a.channels + get(a.columns, GLOBAL_ID % a.count);
  put(a.y, index, get(a.x, index));
}
#endif
#endif
