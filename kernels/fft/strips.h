// The layout in which Fourier transforms run. It compiles as CUDA, GLSL and host C++.
//
// A column is one segment of one channel, and has `1 << bits` complex rows. Columns lie side by side in
// strips, so that any number of channels fills vectors and planes. A row of a strip is its real parts, then
// its imaginary parts.
#ifndef DSP_KERNELS_STRIPS_H
#define DSP_KERNELS_STRIPS_H
#include "kernels/reduce/segments.h"

DSP_SHARED
DSP_CONSTANT uint strip_width = 16u;
/// The rows, or the results, of a column that one cell of a grid covers.
DSP_CONSTANT uint strip_run = 8u;

/// The strips of one launch. The last may have lanes to spare.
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
