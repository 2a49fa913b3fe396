// Direct-form FIR filter, or with `up` and `down` a polyphase resampler, as scipy.signal.upfirdn.
//
// A period consumes `down` input frames and produces `up` output frames, called its slots. A given slot uses
// the same phase of the filter in every period. The taps of a phase are split into branches by their index
// modulo `down`. Each branch is then an ordinary FIR filter that advances by one sample in each period, so
// each input that is loaded serves several taps of several outputs.
//
// A GPU thread computes one channel of one slot for `fir_run` periods, in registers, VARIANT taps at a time.
// A group computes `fir_parts` consecutive runs, which share their overlapping inputs through shared memory.
#ifndef DSP_KERNELS_FIR_K
#define DSP_KERNELS_FIR_K
#include "kernels/runtime/portable.h"

DSP_ARGUMENTS
DSP_CONSTANT uint fir_run = 32u, fir_parts = 4u;

/// Grid: per_sample(periods, up * channels, fir_run), on a GPU with a multiple of `fir_parts` rows.
struct FirArgs {
  FloatsIn x;
  FloatsOut y;
  /// Shape [phases][branches][taps][table].
  FloatsIn weights;
  /// The lengths of `x` and of `y` in samples. The last period may be incomplete.
  uint inputs;
  uint count;
  uint channels;
  uint up;
  uint down;
  /// Slot s reads from input frame (start + s * down) / up on. The remainder of that division is its phase.
  uint start;
  uint branches;
  /// The taps in one branch: a multiple of VARIANT.
  uint taps;
  /// The length of an array of per-channel constants, or 1 if all channels share one filter.
  uint table;
  /// The range of taps that this launch sums, counted through all branches. If `first_tap` is not 0, the sums
  /// are added to `y`.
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
// With 8 taps or fewer, the runs share too few inputs to repay the barriers.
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
      // The inner loop has no condition on both `k` and `n`: one would make Vulkan several times slower.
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
