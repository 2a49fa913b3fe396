// Where a detector's kernels find the noise level of a frame. It compiles as CUDA, GLSL and host C++.
//
// A sample's threshold is its channel's factor times its level. Levels have a row for each piece of time.
#ifndef DSP_KERNELS_THRESHOLDS_H
#define DSP_KERNELS_THRESHOLDS_H
#include "kernels/runtime/portable.h"

DSP_SHARED
DSP_CONSTANT uint noise_piece = 256u;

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
