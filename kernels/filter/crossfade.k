// Fades from one signal to another, with a weight that starts and ends with a slope of 0 (smoothstep).
#ifndef DSP_KERNELS_CROSSFADE_K
#define DSP_KERNELS_CROSSFADE_K
#include "kernels/runtime/portable.h"

DSP_ARGUMENTS
/// Grid: per_sample(frames, channels).
struct CrossfadeArgs {
  FloatsIn from;
  FloatsIn to;
  FloatsOut y;
  uint frames;
  uint channels;
  /// Frame n is the fraction (skipped + n + 1) / steps of the way through the fade.
  uint skipped;
  float steps;
  /// If it is above 0, the samples wrap around with this period, and the fade takes the shorter way.
  float period;
};

DSP_FUNCTION float crossfade_weight(CrossfadeArgs of, uint frame) {
  float along = float(of.skipped + frame + 1u) / of.steps;
  return along * along * (3.0f - 2.0f * along);
}
DSP_KERNEL(crossfade, CrossfadeArgs, 0)

#ifdef DEVICE_CODE
MAIN(CrossfadeArgs) {
  uint frame = GLOBAL_ID / a.channels;
  if (frame >= a.frames) return;
  float value = get(a.from, GLOBAL_ID), way = get(a.to, GLOBAL_ID) - value;
  // A digital word is the same in both signals, and must not be wrapped.
  bool wraps = a.period > 0.0f && way != 0.0f;
  if (wraps) way -= a.period * round_even(way / a.period);
  value += crossfade_weight(a, frame) * way;
  if (wraps) value -= a.period * round_even(value / a.period);
  put(a.y, GLOBAL_ID, value);
}
#endif
#endif
