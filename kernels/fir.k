// A sliding weighted sum, with weights of each channel's own: y[n] = sum over k of weights[k] * x[n + k].
//
// A GPU thread makes a run of neighbouring outputs of one channel in registers, VARIANT taps at a time, so
// that each input is read about twice.
#ifndef DSP_KERNELS_FIR_K
#define DSP_KERNELS_FIR_K
#include "kernels/portable.h"

DSP_ARGUMENTS
DSP_CONSTANT uint fir_run = 32u;

/// Grid: per_sample(frames, channels, fir_run).
struct FirArgs {
  /// `frames + taps - 1` frames.
  FloatsIn x;
  FloatsOut y;
  /// A channel table for each tap, then zeros up to a multiple of the variant.
  FloatsIn weights;
  uint frames;
  uint channels;
  uint taps;
};
DSP_KERNEL(fir, FirArgs, 128)

#ifdef DEVICE_CODE
MAIN(FirArgs) {
  uint channel = GLOBAL_ID % a.channels, first = GLOBAL_ID / a.channels * fir_run;
  if (first >= a.frames) return;
  uint last_input = a.frames + a.taps - 2u, table = a.channels + TABLE_OVERHANG;

  float sums[fir_run];
  UNROLL for (uint n = 0u; n < fir_run; ++n) sums[n] = 0.0f;
  for (uint tap = 0u; tap < a.taps; tap += VARIANT) {
    // Unrolled loops stay rectangular: a condition on both indices makes Vulkan several times slower.
    float inputs[fir_run + VARIANT - 1u];
    UNROLL for (uint n = 0u; n < fir_run + VARIANT - 1u; ++n) {
      inputs[n] = get(a.x, min(first + tap + n, last_input) * a.channels + channel);
    }
    UNROLL for (uint k = 0u; k < uint(VARIANT); ++k) {
      float weight = get(a.weights, (tap + k) * table + channel);
      UNROLL for (uint n = 0u; n < fir_run; ++n) sums[n] += weight * inputs[n + k];
    }
  }
  UNROLL for (uint n = 0u; n < fir_run; ++n) {
    if (first + n < a.frames) put(a.y, (first + n) * a.channels + channel, sums[n]);
  }
}
#endif
#endif
