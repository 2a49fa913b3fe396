// Copies the listed channels from `x` to `y`, each with its own offset in time, and leaves the other channels
// of `y` alone. It can change the rate by repeating or dropping frames.
#ifndef DSP_KERNELS_COPY_COLUMNS_K
#define DSP_KERNELS_COPY_COLUMNS_K
#include "kernels/runtime/portable.h"

DSP_ARGUMENTS
/// Grid: per_sample(frames, count).
struct CopyColumnsArgs {
  FloatsIn x;
  FloatsOut y;
  /// Two words for each of the `count` channels: its index, and `skip`, its offset in frames.
  WordsIn columns;
  uint frames;
  uint channels;
  uint count;
  /// Output frame n is input frame skip + (start + n * down) / up. `up` and `down` are below 65536.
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
