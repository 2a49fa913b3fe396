// Sliding weighted sums: an FIR filter, or with `up` and `down` a polyphase resampler.
//
// A period takes `down` frames of input and gives `up` frames, its slots. A slot has the same weights in
// every period. Its taps fall into branches, by their remainder over `down`; each branch is then a plain
// filter from period to period, so that each input that is loaded serves several taps of several outputs.
//
// A GPU thread makes one column of a run of periods in registers, VARIANT taps at a time. A group makes
// `fir_parts` runs in a row, which share their overlapping inputs through shared memory.
#ifndef DSP_KERNELS_FIR_K
#define DSP_KERNELS_FIR_K
#include "kernels/runtime/portable.h"

DSP_ARGUMENTS
DSP_CONSTANT uint fir_run = 32u, fir_parts = 4u;

/// Grid: per_sample(periods, up * channels, fir_run), on a GPU with a multiple of `fir_parts` rows.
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

#ifndef DEVICE_CODE
/// The periods that the grid must cover to give `count` samples, in periods of `width` samples.
inline std::size_t fir_plan(std::size_t count, std::size_t width, const DeviceLimits& device) {
  const std::size_t multiple = device.is_gpu ? fir_parts * fir_run : 1;
  return (count + multiple * width - 1) / (multiple * width) * multiple;
}
#endif
DSP_KERNEL(fir, FirArgs, 128)

#ifdef DEVICE_CODE
#define ACROSS (128u / fir_parts)
// Runs of fewer taps overlap too little to repay the barriers.
#define SHARES_INPUTS (VARIANT > 8)
#if SHARES_INPUTS
#define LOADS (fir_run + (VARIANT + fir_parts - 2u) / fir_parts)
#define LOAD_STEP fir_parts
SHARED(float, samples, LOADS * 128u);
SHARED(float, factors, VARIANT* ACROSS);
#define SAMPLE(n) SHARED_GET(samples, (part * fir_run + (n)) * ACROSS + across)
#define WEIGHT(k) SHARED_GET(factors, (k) * ACROSS + across)
#else
#define LOADS (fir_run + VARIANT - 1u)
#define LOAD_STEP 1u
#define SAMPLE(n) loaded[n]
#define WEIGHT(k) get(a.weights, weight_at + (k) * a.table)
#endif

LOADING_MAIN(FirArgs, 128, (!SHARES_INPUTS ? 6 : VARIANT == 64 ? 5 : 4)) {
  uint width = a.up * a.channels, pitch = a.down * a.channels;
  uint part = LOCAL_ID / ACROSS, across = LOCAL_ID % ACROSS, cell = GROUP_ID * ACROSS + across;
  uint column = cell % width, top = cell / width * fir_parts * fir_run, first = top + part * fir_run;
  uint periods = (a.count + width - 1u - column) / width;
  if (!SHARES_INPUTS && first >= periods) return;
  uint slot = column / a.channels, channel = column - slot * a.channels, place = a.start + slot * a.down;
  uint tap = a.first_tap % a.taps;
  uint source = (SHARES_INPUTS ? top + part : first) * pitch +
                (place / a.up + a.first_tap / a.taps) * a.channels + channel;
  uint weight_at =
      (place % a.up * a.branches * a.taps + a.first_tap) * a.table + (a.table > 1u ? channel : 0u);

  float sums[fir_run];
  UNROLL for (uint n = 0u; n < fir_run; ++n) sums[n] = 0.0f;
  for (uint done = a.first_tap; done < a.end_tap; done += VARIANT) {
#if SHARES_INPUTS
    if (done != a.first_tap) barrier();
    UNROLL for (uint k = 0u; k < uint(VARIANT); k += fir_parts) {
      SHARED_PUT(factors, k * ACROSS + LOCAL_ID, get(a.weights, weight_at + (k + part) * a.table));
    }
#endif
    float loaded[LOADS];
    uint index = source + tap * pitch;
    UNROLL for (uint n = 0u; n < LOADS; ++n) {
      loaded[n] = get(a.x, min(index, a.inputs - 1u));
      index += LOAD_STEP * pitch;
    }
#if SHARES_INPUTS
    UNROLL for (uint n = 0u; n < LOADS; ++n) { SHARED_PUT(samples, n * 128u + LOCAL_ID, loaded[n]); }
    barrier();
#endif
    if (!SHARES_INPUTS || first < periods) {
      // Unrolled loops stay rectangular: a condition on both indices makes Vulkan several times slower.
      float values[fir_run + VARIANT - 1u];
      UNROLL for (uint n = 0u; n + 1u < fir_run; ++n) values[n] = SAMPLE(n);
      UNROLL for (uint k = 0u; k < uint(VARIANT); ++k) {
        values[k + fir_run - 1u] = SAMPLE(k + fir_run - 1u);
        float weight = WEIGHT(k);
        UNROLL for (uint n = 0u; n < fir_run; ++n) sums[n] += weight * values[n + k];
      }
    }
    weight_at += VARIANT * a.table;
    tap += VARIANT;
    if (tap == a.taps) {
      tap = 0u;
      source += a.channels;
    }
  }

  FloatsOut y = sub(a.y, first * width + column, a.count);
  if (a.first_tap == 0u && first + fir_run <= periods) {
    UNROLL for (uint n = 0u; n < fir_run; ++n) put(y, n * width, sums[n]);
    return;
  }
  UNROLL for (uint n = 0u; n < fir_run; ++n) {
    if (first + n < periods) put(y, n * width, a.first_tap == 0u ? sums[n] : get(y, n * width) + sums[n]);
  }
}
#endif
#endif
