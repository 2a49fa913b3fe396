// Fills frames by linear interpolation between two given frames, or with zeros.
#ifndef DSP_KERNELS_RAMP_K
#define DSP_KERNELS_RAMP_K
#include "kernels/runtime/portable.h"

DSP_ARGUMENTS
/// Grid: per_sample(frames, channels).
struct RampArgs {
  /// One frame each: the two ends of the line.
  FloatsIn left;
  FloatsIn right;
  FloatsOut y;
  uint frames;
  uint channels;
  /// y[n] = left + (right - left) * (skipped + n + 1) / steps.
  uint skipped;
  float steps;
  uint mutes;
};
DSP_KERNEL(ramp, RampArgs, 0)

#ifdef DEVICE_CODE
MAIN(RampArgs) {
  uint frame = GLOBAL_ID / a.channels, channel = GLOBAL_ID % a.channels;
  if (frame >= a.frames) return;
  float left = get(a.left, channel), along = float(a.skipped + frame + 1u) / a.steps;
  put(a.y, GLOBAL_ID, a.mutes != 0u ? 0.0f : left + along * (get(a.right, channel) - left));
}
#endif
#endif
