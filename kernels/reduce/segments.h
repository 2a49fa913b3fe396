// The positions of regularly spaced segments of a signal, such as those of Welch's method. It compiles as
// CUDA, GLSL and host C++.
#ifndef DSP_KERNELS_SEGMENTS_H
#define DSP_KERNELS_SEGMENTS_H
#include "kernels/runtime/portable.h"

DSP_SHARED
/// Windows start every `hop` frames. Each has `per_window` segments, which start every `step` frames.
struct Segments {
  uint per_window;
  uint hop;
  uint step;
};

DSP_FUNCTION uint first_frame_of(Segments all, uint segment) {
  return segment / all.per_window * all.hop + segment % all.per_window * all.step;
}
DSP_SHARED_END

#endif
