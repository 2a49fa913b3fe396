// Subtracts each spike's template, scaled by the spike's gain, from a signal. The result is the residual of
// template matching.
#ifndef DSP_KERNELS_SUBTRACT_TEMPLATES_K
#define DSP_KERNELS_SUBTRACT_TEMPLATES_K
#include "kernels/runtime/portable.h"

DSP_ARGUMENTS
/// Grid: per_sample(frames, channels).
struct SubtractTemplatesArgs {
  FloatsIn x;
  FloatsOut y;
  /// Shape [units][frames][channels].
  FloatsIn templates;
  /// Three words for each frame, followed by three for each spike.
  ///
  /// For a frame: the first spike that overlaps it, one past the last, and an unused word.
  ///
  /// For a spike: the row of `templates` that lines up with frame 0, wrapped to unsigned if negative; the
  /// bits of its gain; and its range of channels in units of 16, as `first | end << 16`.
  WordsIn lists;
  uint frames;
  uint channels;
};
DSP_KERNEL(subtract_templates, SubtractTemplatesArgs, 0)

#ifdef DEVICE_CODE
MAIN(SubtractTemplatesArgs) {
  uint frame = GLOBAL_ID / a.channels, channel = GLOBAL_ID % a.channels;
  if (frame >= a.frames) return;
  float value = get(a.x, GLOBAL_ID);
  for (uint spike = get(a.lists, 3u * frame), end = get(a.lists, 3u * frame + 1u); spike < end; ++spike) {
    uint entry = 3u * (a.frames + spike), range = get(a.lists, entry + 2u);
    if (channel / 16u >= (range & 0xffffu) && channel / 16u < range >> 16)
      value -= float_of(get(a.lists, entry + 1u)) *
               get(a.templates, (get(a.lists, entry) + frame) * a.channels + channel);
  }
  put(a.y, GLOBAL_ID, value);
}
#endif
#endif
