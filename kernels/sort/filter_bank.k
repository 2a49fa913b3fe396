// Correlates each channel with each of the basis's scoring filters:
//
//   y[n][k][c] = sum over t of taps[t][k] * x[n + t][c]
#ifndef DSP_KERNELS_FILTER_BANK_K
#define DSP_KERNELS_FILTER_BANK_K
#include "kernels/sort/basis.h"

DSP_ARGUMENTS
DSP_CONSTANT uint bank_run = 8u, bank_pitch = 8u;

/// Grid: per_sample(frames, channels, bank_run).
struct FilterBankArgs {
  /// It has `frames + span` frames.
  FloatsIn x;
  FloatsOut y;
  /// Shape [span][bank_pitch], aligned to 16 bytes.
  FloatsIn taps;
  /// This and `span` are multiples of `bank_run`.
  uint frames;
  uint channels;
  uint span;
};
DSP_KERNEL(filter_bank, FilterBankArgs, 128)

#ifdef DEVICE_CODE
MAIN(FilterBankArgs) {
  uint frame = GLOBAL_ID / a.channels * bank_run, channel = GLOBAL_ID % a.channels;
  if (frame >= a.frames) return;
  float sums[bank_run * scored_shapes], window[2u * bank_run];
  UNROLL for (uint i = 0u; i < bank_run * scored_shapes; ++i) sums[i] = 0.0f;
  UNROLL for (uint n = 0u; n < bank_run; ++n) {
    window[bank_run + n] = get(a.x, (frame + n) * a.channels + channel);
  }
  for (uint tap = 0u; tap < a.span; tap += bank_run) {
    UNROLL for (uint n = 0u; n < bank_run; ++n) {
      window[n] = window[bank_run + n];
      window[bank_run + n] = get(a.x, (frame + tap + bank_run + n) * a.channels + channel);
    }
    UNROLL for (uint t = 0u; t < bank_run; ++t) {
      Quad low = get4(a.taps, 2u * (tap + t)), high = get4(a.taps, 2u * (tap + t) + 1u);
      UNROLL for (uint n = 0u; n < bank_run; ++n) {
        sums[n * scored_shapes] += low.x * window[t + n];
        sums[n * scored_shapes + 1u] += low.y * window[t + n];
        sums[n * scored_shapes + 2u] += low.z * window[t + n];
        sums[n * scored_shapes + 3u] += low.w * window[t + n];
        sums[n * scored_shapes + 4u] += high.x * window[t + n];
        sums[n * scored_shapes + 5u] += high.y * window[t + n];
      }
    }
  }
  UNROLL for (uint i = 0u; i < bank_run * scored_shapes; ++i) {
    put(a.y, (frame * scored_shapes + i) * a.channels + channel, sums[i]);
  }
}
#endif
#endif
