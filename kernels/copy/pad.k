// Computes the padding before the start or after the end of a signal, as numpy.pad does. The rules zeros,
// nearest, reflect and odd are NumPy's "constant", "edge", "symmetric", and "reflect" with
// reflect_type="odd".
#ifndef DSP_KERNELS_PAD_K
#define DSP_KERNELS_PAD_K
#include "kernels/runtime/portable.h"

DSP_ARGUMENTS
DSP_CONSTANT uint pad_zeros = 0u, pad_nearest = 1u, pad_reflect = 2u, pad_odd = 3u;

/// Grid: per_sample(frames, channels).
struct PadArgs {
  /// The `known` frames at the end being padded. If they are too few to mirror, they must be the whole
  /// signal.
  FloatsIn x;
  FloatsOut y;
  uint known;
  uint frames;
  uint channels;
  uint rule;
  uint is_before;
};

/// Each padding frame is a weighted sum of three frames of `x`: the edge frame, the mirrored frame, and the
/// frame at the far end.
struct Mirror {
  uint frames[3];
  float weights[3];
};

DSP_FUNCTION Mirror mirror_of(PadArgs of, uint frame) {
  uint away = of.is_before != 0u ? of.frames - frame : frame + 1u, last = of.known - 1u, depth = 0u;
  Mirror made;
  made.weights[0] = made.weights[2] = 0.0f;
  made.weights[1] = of.rule == pad_zeros ? 0.0f : 1.0f;
  if (of.rule == pad_reflect) {
    depth = (away - 1u) % (2u * of.known);
    if (depth > last) depth = 2u * last + 1u - depth;
  } else if (of.rule == pad_odd && last > 0u) {
    // Odd reflection about both ends in turn repeats every 2 * last frames, shifted each time by twice the
    // difference between the end values.
    uint periods = away / (2u * last);
    depth = away % (2u * last);
    made.weights[0] = 2.0f + 2.0f * float(periods);
    made.weights[1] = depth > last ? 1.0f : -1.0f;
    made.weights[2] = -2.0f * float(periods) - (depth > last ? 2.0f : 0.0f);
    if (depth > last) depth = 2u * last - depth;
  }
  made.frames[0] = of.is_before != 0u ? 0u : last;
  made.frames[1] = of.is_before != 0u ? depth : last - depth;
  made.frames[2] = last - made.frames[0];
  return made;
}
DSP_KERNEL(pad, PadArgs, 0)

#ifdef DEVICE_CODE
MAIN(PadArgs) {
  uint channel = GLOBAL_ID % a.channels, frame = GLOBAL_ID / a.channels;
  if (frame >= a.frames) return;
  Mirror made = mirror_of(a, frame);
  float value = 0.0f;
  UNROLL for (uint k = 0u; k < 3u; ++k) value +=
      made.weights[k] * get(a.x, made.frames[k] * a.channels + channel);
  put(a.y, GLOBAL_ID, value);
}
#endif
#endif
