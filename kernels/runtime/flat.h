// Indexing for kernels that treat a block as a flat array of samples, whatever the number of channels. It
// compiles as CUDA, GLSL and host C++.
#ifndef DSP_KERNELS_FLAT_H
#define DSP_KERNELS_FLAT_H
#include "kernels/runtime/portable.h"

DSP_SHARED
/// A group of `flat_group` threads covers `flat_tile` consecutive samples, `flat_run` for each thread.
DSP_CONSTANT uint flat_group = 256u, flat_run = 8u, flat_tile = flat_group * flat_run;
DSP_SHARED_END

/// The index of a thread's nth sample. Neighbouring threads get neighbouring samples, so that accesses
/// coalesce.
#define FLAT_INDEX(n) (GROUP_ID * flat_tile + (n) * flat_group + LOCAL_ID)

#endif
