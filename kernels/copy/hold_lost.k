// Replaces each sample that is NaN or infinite by the channel's last finite one.
//
// It follows to_float.k, and walks through the frames only if that kernel has counted such samples since the
// last block. Otherwise it just notes the last frame. So the host never has to wait for the count.
#ifndef DSP_KERNELS_HOLD_LOST_K
#define DSP_KERNELS_HOLD_LOST_K
#include "kernels/runtime/portable.h"

DSP_ARGUMENTS
/// The most frames of one launch, which keeps the loop short enough for every driver.
DSP_CONSTANT uint hold_lost_frames = 32768u;

/// Grid: per_sample(1, channels).
struct HoldLostArgs {
  FloatsOut y;
  /// Each channel's last finite value.
  FloatsOut held;
  /// The running count of samples that were not finite, and for each channel what it was after the last
  /// block.
  WordsIn not_finite;
  WordsOut counted;
  uint frames;
  uint channels;
  uint ends_block;
};
DSP_KERNEL(hold_lost, HoldLostArgs, 0)

#ifdef DEVICE_CODE
MAIN(HoldLostArgs) {
  uint channel = GLOBAL_ID;
  if (channel >= a.channels) return;
  uint count = get(a.not_finite, 0u);
  float held = get(a.held, channel);
  for (uint frame = count == get(a.counted, channel) ? a.frames - 1u : 0u; frame < a.frames; ++frame) {
    float value = get(a.y, frame * a.channels + channel);
    if ((bits_of(value) & 0x7f800000u) != 0x7f800000u) {
      held = value;
    } else {
      put(a.y, frame * a.channels + channel, held);
    }
  }
  put(a.held, channel, held);
  if (a.ends_block != 0u) put(a.counted, channel, count);
}
#endif
#endif
