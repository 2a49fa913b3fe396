// Sliding weighted sums: an FIR filter, or with `up` and `down` a polyphase resampler.
//
// A period takes `down` frames of input and gives `up` frames, its slots. A slot has the same weights in
// every period. Its taps fall into branches, by their remainder over `down`; each branch is then a plain
// filter from period to period, so that each input that is loaded serves several taps of several outputs.
//
// A GPU thread makes one column of a run of periods in registers, VARIANT taps at a time.
#ifndef DSP_KERNELS_FIR_K
#define DSP_KERNELS_FIR_K
#include "kernels/portable.h"

DSP_ARGUMENTS
DSP_CONSTANT uint fir_run = 32u;

/// Grid: per_sample(periods, up * channels, fir_run).
struct FirArgs {
  FloatsIn x;
  FloatsOut y;
  /// Phases by branches by taps, and for each a channel table, or one weight for all.
  FloatsIn weights;
  /// The samples of `x` and of `y`. The last period may be cut short.
  uint inputs;
  uint count;
  uint channels;
  uint up;
  uint down;
  /// Slot s starts at the frame (start + s * down) / up, and the remainder is its phase.
  uint start;
  uint branches;
  /// Of one branch: a multiple of the variant.
  uint taps;
  /// The length of a channel table, or 1.
  uint table;
  /// Those of all branches that this launch sums. Unless they are the first, it adds to `y`.
  uint first_tap;
  uint end_tap;
};
DSP_KERNEL(fir, FirArgs, 128)

#ifdef DEVICE_CODE
// As many groups as leave each thread the registers for its sums and values.
#define RESIDENT (VARIANT <= 24 ? 6 : VARIANT <= 32 ? 4 : 3)
LOADING_MAIN(FirArgs, 128, RESIDENT) {
  uint width = a.up * a.channels, pitch = a.down * a.channels;
  uint column = GLOBAL_ID % width, first = GLOBAL_ID / width * fir_run;
  uint periods = (a.count + width - 1u - column) / width;
  if (first >= periods) return;
  uint slot = column / a.channels, channel = column - slot * a.channels, place = a.start + slot * a.down;
  uint tap = a.first_tap % a.taps;
  uint source = first * pitch + (place / a.up + a.first_tap / a.taps) * a.channels + channel;
  uint weight_at =
      (place % a.up * a.branches * a.taps + a.first_tap) * a.table + (a.table > 1u ? channel : 0u);

  float sums[fir_run];
  UNROLL for (uint n = 0u; n < fir_run; ++n) sums[n] = 0.0f;
  for (uint done = a.first_tap; done < a.end_tap; done += VARIANT) {
    // Unrolled loops stay rectangular: a condition on both indices makes Vulkan several times slower.
    float values[fir_run + VARIANT - 1u];
    uint index = source + tap * pitch;
    UNROLL for (uint n = 0u; n < fir_run + VARIANT - 1u; ++n) {
      values[n] = get(a.x, min(index, a.inputs - 1u));
      index += pitch;
    }
    UNROLL for (uint k = 0u; k < uint(VARIANT); ++k) {
      float weight = get(a.weights, weight_at);
      weight_at += a.table;
      UNROLL for (uint n = 0u; n < fir_run; ++n) sums[n] += weight * values[n + k];
    }
    tap += VARIANT;
    if (tap == a.taps) {
      tap = 0u;
      source += a.channels;
    }
  }
  if (a.first_tap != 0u) {
    UNROLL for (uint n = 0u; n < fir_run; ++n) {
      if (first + n < periods)
        put(a.y, (first + n) * width + column, get(a.y, (first + n) * width + column) + sums[n]);
    }
    return;
  }
  UNROLL for (uint n = 0u; n < fir_run; ++n) {
    if (first + n < periods) put(a.y, (first + n) * width + column, sums[n]);
  }
}
#endif
#endif
