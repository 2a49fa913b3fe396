// Copies the listed channels, each from frames of its own, and leaves the others alone.
#ifndef DSP_KERNELS_COPY_COLUMNS_K
#define DSP_KERNELS_COPY_COLUMNS_K
#include "kernels/runtime/portable.h"

DSP_ARGUMENTS
/// Grid: per_sample(frames, count).
struct CopyColumnsArgs {
  FloatsIn x;
  FloatsOut y;
  /// Two words for each: the channel, and the frames to skip.
  WordsIn columns;
  uint frames;
  uint channels;
  uint count;
  /// Frame n comes from the frame (start + n * down) / up, after those to skip. Both are below 65536.
  uint up;
  uint down;
  uint start;
};

DSP_FUNCTION uint picked_frame(CopyColumnsArgs of, uint frame) {
  return of.up == 1u ? frame * of.down + of.start
                     : frame / of.up * of.down + (frame % of.up * of.down + of.start) / of.up;
}
DSP_KERNEL(copy_columns, CopyColumnsArgs, 0)

#ifdef DEVICE_CODE
MAIN(CopyColumnsArgs) {
  uint frame = GLOBAL_ID / a.count, entry = GLOBAL_ID % a.count * 2u;
  if (frame >= a.frames) return;
  uint channel = get(a.columns, entry), source = picked_frame(a, frame) + get(a.columns, entry + 1u);
  put(a.y, frame * a.channels + channel, get(a.x, source * a.channels + channel));
}
#endif
#endif
