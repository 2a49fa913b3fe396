// Where a detector's kernels find the noise level of a frame. It compiles as CUDA, GLSL and host C++.
//
// A sample's threshold is its channel's factor times its level. Levels have a row for each piece of time.
#ifndef DSP_KERNELS_THRESHOLDS_H
#define DSP_KERNELS_THRESHOLDS_H
#include "kernels/runtime/portable.h"

DSP_SHARED
DSP_CONSTANT uint noise_piece = 256u;

/// The rows of the noise's constants: the learned level, the size up to which a piece is flat, the lowest
/// level, and the ratios within which the quick and the slow estimate count as unchanged. Only a live stream
/// has the last two: the mean step from frame to frame as a multiple of the level, and the relative variance
/// of a mean of n steps, times n. A step counts as at most `largest_step` times the mean.
DSP_CONSTANT uint noise_learned = 0u, noise_flat = 1u, noise_floor = 2u, noise_quick_ratio = 3u;
DSP_CONSTANT uint noise_slow_ratio = 4u, noise_step = 5u, noise_step_variance = 6u, noise_constants = 7u;
DSP_CONSTANT float largest_step = 3.0f;
/// Slow waves move a level within this ratio, and leave the steps as they are.
DSP_CONSTANT float steady_step_ratio = 1.6f;

/// Frame n lies `phase + n` frames after the start of the first row. The row `last` also serves all later
/// frames.
struct TimeRows {
  uint phase;
  uint last;
};

DSP_FUNCTION uint row_of(TimeRows rows, uint frame, uint row_frames) {
  uint row = (rows.phase + frame) / row_frames;
  return row < rows.last ? row : rows.last;
}
DSP_SHARED_END

#endif
