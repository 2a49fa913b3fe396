// The first and last step of a batched FFT: loads segments of a signal into the layout of strips.h, or stores
// results from that layout back into a signal.
#ifndef DSP_KERNELS_FFT_EDGE_K
#define DSP_KERNELS_FFT_EDGE_K
#include "kernels/fft/strips.h"

DSP_ARGUMENTS
/// For convolution: a column holds two real segments, as its real and imaginary parts. A filter with real
/// taps does not mix the two.
DSP_CONSTANT uint fft_load_pairs = 0u, fft_store_pairs = 1u;
/// For spectra: a column holds one segment times a complex taper (window function). Detrending first
/// subtracts the segment's mean.
DSP_CONSTANT uint fft_load_tapered = 2u, fft_load_detrended = 3u;

/// Grid: a row for each `strip_run` rows of each strip, and `strip_width` columns. A strip has at least
/// `strip_run` rows.
struct FftEdgeArgs {
  /// To load, `x` is the signal and `y` the strips. To store, it is the other way round.
  FloatsIn x;
  FloatsOut y;
  /// The real and imaginary part for each row that is used.
  FloatsIn taper;
  /// For each column, its mean minus its first sample.
  FloatsIn means;
  Strips strips;
  Segments segments;
  /// The signal's length in samples. Beyond it, loads give zeros and nothing is stored.
  uint samples;
  /// Rows [first_row, end_row) map to the signal. The other rows are loaded as zeros, and are not stored.
  uint first_row;
  uint end_row;
  /// The frames from the first segment of a pair to the second.
  uint second;
  uint task;
};

/// The index in the signal of a column's first sample.
DSP_FUNCTION uint origin_of(FftEdgeArgs of, uint column) {
  if (column >= of.strips.end_column) return of.samples;
  return first_frame_of(of.segments, column / of.strips.channels) * of.strips.channels +
         column % of.strips.channels;
}
DSP_KERNEL(fft_edge, FftEdgeArgs, 0)

#ifdef DEVICE_CODE
MAIN(FftEdgeArgs) {
  uint lane = GLOBAL_ID % strip_width, flat_row = GLOBAL_ID / strip_width * strip_run;
  uint strip = flat_row >> a.strips.bits, first = flat_row - (strip << a.strips.bits);
  if (strip >= a.strips.count) return;
  uint column = column_of(a.strips, strip, lane), origin = origin_of(a, column);
  uint apart = a.second * a.strips.channels, place = place_in(a.strips, strip, first) + lane;

  float re[strip_run], im[strip_run], start = 0.0f, mean = 0.0f;
  uint indices[strip_run];
  UNROLL for (uint n = 0u; n < strip_run; ++n) {
    bool is_used = first + n >= a.first_row && first + n < a.end_row;
    indices[n] = is_used ? origin + (first + n - a.first_row) * a.strips.channels : a.samples;
  }
  if (a.task == fft_store_pairs) {
    UNROLL for (uint n = 0u; n < strip_run; ++n) {
      re[n] = get(a.x, place + 2u * n * strip_width);
      im[n] = get(a.x, place + (2u * n + 1u) * strip_width);
    }
    UNROLL for (uint n = 0u; n < strip_run; ++n) {
      if (indices[n] < a.samples) put(a.y, indices[n], re[n]);
      if (indices[n] + apart < a.samples) put(a.y, indices[n] + apart, im[n]);
    }
    return;
  }

  if (a.task == fft_load_detrended && origin < a.samples) {
    start = get(a.x, origin);
    mean = get(a.means, column);
  }
  UNROLL for (uint n = 0u; n < strip_run; ++n) {
    re[n] = indices[n] < a.samples ? get(a.x, indices[n]) : 0.0f;
    im[n] = a.task == fft_load_pairs && indices[n] + apart < a.samples ? get(a.x, indices[n] + apart) : 0.0f;
  }
  UNROLL for (uint n = 0u; n < strip_run; ++n) {
    if (a.task != fft_load_pairs && indices[n] < a.samples) {
      PRECISE float value = (re[n] - start) - mean;
      re[n] = value * get(a.taper, 2u * (first + n));
      im[n] = value * get(a.taper, 2u * (first + n) + 1u);
    }
    put(a.y, place + 2u * n * strip_width, re[n]);
    put(a.y, place + (2u * n + 1u) * strip_width, im[n]);
  }
}
#endif
#endif
