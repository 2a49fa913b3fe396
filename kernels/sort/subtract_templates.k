// Subtracts scaled templates from a signal.
#ifndef DSP_KERNELS_SUBTRACT_TEMPLATES_K
#define DSP_KERNELS_SUBTRACT_TEMPLATES_K
#include "kernels/runtime/portable.h"

DSP_ARGUMENTS
/// Grid: per_sample(frames, channels).
struct SubtractTemplatesArgs {
  FloatsIn x;
  FloatsOut y;
  /// Units by frames by channels.
  FloatsIn templates;
  /// Three words for each frame and then for each spike. For a frame: its first spike, the one after its
  /// last, and nothing. For a spike: the row of `templates` that it has at frame 0, which may wrap; its
  /// gain's bits; and its first channel, with the one after its last in the upper half, both in sixteens.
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
