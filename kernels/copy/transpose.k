// Transposes windows of a signal so that each channel of each window is a contiguous row, for statistics over
// time: y[w][c][n] = x[w * hop + n][c]. With `is_distance` it writes the absolute deviation from the row's
// median instead.
#ifndef DSP_KERNELS_TRANSPOSE_K
#define DSP_KERNELS_TRANSPOSE_K
#include "kernels/runtime/portable.h"
#ifndef DEVICE_CODE
#include "kernels/copy/interleave.h"
#endif

DSP_ARGUMENTS
DSP_CONSTANT uint transpose_tile = 32u;

/// Grid: group_per_tile(windows * round_up(frames, transpose_tile), columns, transpose_tile, transpose_tile).
struct TransposeArgs {
  /// Starts at the first channel wanted.
  FloatsIn x;
  FloatsOut y;
  /// One for each row of `y`; read only if `is_distance`.
  FloatsIn medians;
  uint windows;
  uint hop;
  /// The length of one window.
  uint frames;
  uint channels;
  /// The number of channels wanted.
  uint columns;
  uint is_distance;
};

#ifndef DEVICE_CODE
/// The most channels across which a dense matrix is faster than transposing for a recursive filter.
inline std::size_t transpose_plan(const DeviceLimits& device) { return device.is_gpu ? 512 : 128; }
#endif
DSP_KERNEL(transpose, TransposeArgs, 128)

#ifdef DEVICE_CODE
// An odd row pitch avoids bank conflicts when a column of shared memory is read.
#define PITCH (transpose_tile + 1u)
SHARED(float, tile, transpose_tile* PITCH);

MAIN(TransposeArgs) {
  uint tiles_across = (a.columns + transpose_tile - 1u) / transpose_tile;
  uint tiles_down = (a.frames + transpose_tile - 1u) / transpose_tile,
       window = GROUP_ID / tiles_across / tiles_down;
  if (window >= a.windows) return;
  uint first_column = GROUP_ID % tiles_across * transpose_tile, first_row = window * a.columns;
  uint first_frame = GROUP_ID / tiles_across % tiles_down * transpose_tile;
  uint fast = LOCAL_ID % transpose_tile, rows_at_once = GROUP_SIZE / transpose_tile;

  for (uint slow = LOCAL_ID / transpose_tile; slow < transpose_tile; slow += rows_at_once) {
    uint frame = min(first_frame + slow, a.frames - 1u), column = min(first_column + fast, a.columns - 1u);
    float value = get(a.x, (window * a.hop + frame) * a.channels + column);
    SHARED_PUT(tile, slow * PITCH + fast,
               a.is_distance != 0u ? abs(value - get(a.medians, first_row + column)) : value);
  }
  barrier();
  for (uint slow = LOCAL_ID / transpose_tile; slow < transpose_tile; slow += rows_at_once) {
    uint frame = first_frame + fast, column = first_column + slow;
    if (frame < a.frames && column < a.columns)
      put(a.y, (first_row + column) * a.frames + frame, SHARED_GET(tile, fast * PITCH + slow));
  }
}
#endif
#endif
