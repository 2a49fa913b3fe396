// For kernels that treat samples alike, whatever the channels. It compiles as CUDA, GLSL and host C++.
#ifndef DSP_KERNELS_FLAT_H
#define DSP_KERNELS_FLAT_H
#include "kernels/runtime/portable.h"

DSP_SHARED
/// A group of `flat_group` threads takes `flat_tile` neighbouring samples.
DSP_CONSTANT uint flat_group = 256u, flat_run = 8u, flat_tile = flat_group * flat_run;
DSP_SHARED_END

/// A thread's nth sample.
#define FLAT_INDEX(n) (GROUP_ID * flat_tile + (n) * flat_group + LOCAL_ID)

#endif
