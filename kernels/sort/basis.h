// The sizes of the time basis in which the sorter holds waveforms. It compiles as CUDA, GLSL and host C++.
#ifndef DSP_KERNELS_SORT_BASIS_H
#define DSP_KERNELS_SORT_BASIS_H
#include "kernels/runtime/portable.h"

DSP_SHARED
/// A waveform on one site is a weighted sum of `basis_shapes` shapes. Only the first `scored_shapes` count
/// when a template is compared with the signal; the others make its subtraction exact.
DSP_CONSTANT uint basis_shapes = 12u, scored_shapes = 6u;
/// Spike times are multiples of 1 / `spike_phases` frames.
DSP_CONSTANT uint spike_phases = 16u;
/// Units are handled in panels of this many neighbours. It equals `mix_panel`.
DSP_CONSTANT uint unit_panel = 16u;
DSP_SHARED_END

#endif
