// Sums the power spectrum of each FFT column over frequency bands: the sum of scales[k] * |X[k]|^2 over the
// band's bins k. A band may be a single bin. The input has the layout of strips.h.
#ifndef DSP_KERNELS_FFT_POWER_K
#define DSP_KERNELS_FFT_POWER_K
#include "kernels/fft/strips.h"

DSP_ARGUMENTS
/// Bins are added in partial sums of this many, which limits the rounding error of a wide band.
DSP_CONSTANT uint fft_power_chunk = 256u;

/// Grid: a row for each `strip_run` bands of each strip, and `strip_width` columns.
struct FftPowerArgs {
  /// Aligned to 16 bytes.
  FloatsIn work;
  /// Shape [columns][bands].
  FloatsOut y;
  /// Two words for each band: its first bin, and the one after its last.
  WordsIn limits;
  /// For each bin, the row that holds it and the factor for its power.
  WordsIn rows;
  FloatsIn scales;
  Strips strips;
  uint bands;
  uint takes_root;
};
DSP_KERNEL(fft_power, FftPowerArgs, 0)

#ifdef DEVICE_CODE
// A thread sums one band for half the columns of a strip. Neighbouring threads have neighbouring bands, so
// their stores coalesce.
#define HALF (strip_width / 2u)

MAIN(FftPowerArgs) {
  uint padded = (a.bands + strip_run - 1u) / strip_run * strip_run, band = GLOBAL_ID % padded;
  uint strip = GLOBAL_ID / padded / 2u, lane = GLOBAL_ID / padded % 2u * HALF;
  if (strip >= a.strips.count || band >= a.bands) return;
  float totals[HALF], sums[HALF];
  UNROLL for (uint n = 0u; n < HALF; ++n) totals[n] = 0.0f;
  for (uint bin = get(a.limits, 2u * band), end_bin = get(a.limits, 2u * band + 1u); bin < end_bin;) {
    UNROLL for (uint n = 0u; n < HALF; ++n) sums[n] = 0.0f;
    for (uint stop = min(bin + fft_power_chunk, end_bin); bin < stop; ++bin) {
      uint quad = (place_in(a.strips, strip, get(a.rows, bin)) + lane) / 4u;
      float scale = get(a.scales, bin);
      UNROLL for (uint n = 0u; n < HALF; n += 4u) {
        Quad re = get4(a.work, quad + n / 4u), im = get4(a.work, quad + (strip_width + n) / 4u);
        sums[n] += (re.x * re.x + im.x * im.x) * scale;
        sums[n + 1u] += (re.y * re.y + im.y * im.y) * scale;
        sums[n + 2u] += (re.z * re.z + im.z * im.z) * scale;
        sums[n + 3u] += (re.w * re.w + im.w * im.w) * scale;
      }
    }
    UNROLL for (uint n = 0u; n < HALF; ++n) totals[n] += sums[n];
  }
  UNROLL for (uint n = 0u; n < HALF; ++n) {
    uint column = column_of(a.strips, strip, lane + n);
    if (column < a.strips.end_column)
      put(a.y, column * a.bands + band, a.takes_root != 0u ? sqrt(totals[n]) : totals[n]);
  }
}
#endif
#endif
