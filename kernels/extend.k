// Makes the frames that lie beyond one end of a signal.
#ifndef DSP_KERNELS_EXTEND_K
#define DSP_KERNELS_EXTEND_K
#include "kernels/portable.h"

DSP_ARGUMENTS
/// Grid: per_sample(frames, channels).
struct ExtendArgs {
  /// Frames at that end of the signal: one more than are made if `is_odd`, else one.
  FloatsIn x;
  FloatsOut y;
  uint frames;
  uint channels;
  /// Mirror the signal through its edge frame, as scipy.signal.filtfilt does, instead of repeating that
  /// frame.
  uint is_odd;
  uint is_before;
};
DSP_KERNEL(extend, ExtendArgs, 0)

#ifdef DEVICE_CODE
MAIN(ExtendArgs) {
  uint channel = GLOBAL_ID % a.channels, frame = GLOBAL_ID / a.channels;
  if (frame >= a.frames) return;
  uint edge = a.is_odd != 0u && a.is_before == 0u ? a.frames : 0u;
  float value = get(a.x, edge * a.channels + channel);
  if (a.is_odd != 0u)
    value = 2.0f * value - get(a.x, (a.frames - 1u + a.is_before - frame) * a.channels + channel);
  put(a.y, GLOBAL_ID, value);
}
#endif
#endif
