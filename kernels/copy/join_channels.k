// Concatenates the channels of two signals, like numpy.hstack, into a range of the channels of a third.
//
// It takes two inputs at a time, so that merging a pair of narrow signals writes whole cache lines.
#ifndef DSP_KERNELS_JOIN_CHANNELS_K
#define DSP_KERNELS_JOIN_CHANNELS_K
#include "kernels/runtime/flat.h"

DSP_ARGUMENTS
/// Grid: flat(frames * (left_count + right_count)).
struct JoinArgs {
  FloatsIn left;
  FloatsIn right;
  /// Starts at the first channel to fill.
  FloatsOut y;
  /// The number of channels of `y`, of `left` and of `right`.
  uint pitch;
  uint left_count;
  /// May be 0.
  uint right_count;
  uint frames;
};
DSP_KERNEL(join_channels, JoinArgs, flat_group)

#ifdef DEVICE_CODE
MAIN(JoinArgs) {
  uint width = a.left_count + a.right_count, first = FLAT_INDEX(0u);
  uint frame = first / width, column = first % width, frame_step = flat_group / width,
       column_step = flat_group % width;
  float values[flat_run];
  uint places[flat_run], count = 0u;
  UNROLL for (uint n = 0u; n < flat_run; ++n) {
    if (frame < a.frames) {
      FloatsIn from = a.left;
      uint index = frame * a.left_count + column;
      if (column >= a.left_count) {
        from = a.right;
        index = frame * a.right_count + column - a.left_count;
      }
      values[n] = get(from, index);
      places[n] = frame * a.pitch + column;
      ++count;
    }
    column += column_step;
    frame += frame_step + (column >= width ? 1u : 0u);
    column -= column >= width ? width : 0u;
  }
  UNROLL for (uint n = 0u; n < flat_run; ++n) {
    if (n < count) put(a.y, places[n], values[n]);
  }
}
#endif
#endif
