// The memory layout of batched FFTs. It compiles as CUDA, GLSL and host C++.
//
// A column is the data of one transform: one segment of one channel, as `1 << bits` complex rows. A strip is
// `strip_width` columns side by side, so that any number of channels fills CPU vectors and GPU subgroups.
// Each row of a strip stores its real parts, then its imaginary parts.
#ifndef DSP_KERNELS_STRIPS_H
#define DSP_KERNELS_STRIPS_H
#include "kernels/reduce/segments.h"

DSP_SHARED
DSP_CONSTANT uint strip_width = 16u;
/// How many rows of a column, or how many of its results, one cell of a grid covers.
DSP_CONSTANT uint strip_run = 8u;

/// The strips of one launch. The last may have unused columns.
struct Strips {
  uint bits;
  uint count;
  uint first_column;
  uint end_column;
  uint channels;
};

DSP_FUNCTION uint place_in(Strips all, uint strip, uint row) {
  return ((strip << all.bits) + row) * 2u * strip_width;
}
DSP_FUNCTION uint column_of(Strips all, uint strip, uint lane) {
  return all.first_column + strip * strip_width + lane;
}
DSP_SHARED_END

#endif
