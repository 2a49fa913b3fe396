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

/// Declares `total`, the power in one band. `T` is float or a CPU vector, `of` converts a float to `T`, and
/// `read` loads a `T` from a slice.
#define SUM_BAND(T, of, read, band, strip, lane, total)                                                    \
  T total = of(0.0f);                                                                                      \
  for (uint bin = get(a.limits, 2u * (band)), end_bin = get(a.limits, 2u * (band) + 1u); bin < end_bin;) { \
    T sum = of(0.0f);                                                                                      \
    for (uint stop = bin + fft_power_chunk; bin < stop && bin < end_bin; ++bin) {                          \
      uint place = place_in(a.strips, strip, get(a.rows, bin)) + (lane);                                   \
      T re = read(a.work, place), im = read(a.work, place + strip_width);                                  \
      sum += (re * re + im * im) * of(get(a.scales, bin));                                                 \
    }                                                                                                      \
    total += sum;                                                                                          \
  }

#ifdef DEVICE_CODE
MAIN(FftPowerArgs) {
  uint runs = (a.bands + strip_run - 1u) / strip_run, lane = GLOBAL_ID % strip_width;
  uint strip = GLOBAL_ID / strip_width / runs, first = GLOBAL_ID / strip_width % runs * strip_run;
  uint column = column_of(a.strips, strip, lane);
  if (strip >= a.strips.count || column >= a.strips.end_column) return;
  for (uint band = first; band < min(first + strip_run, a.bands); ++band) {
    SUM_BAND(float, float, get, band, strip, lane, power)
    put(a.y, column * a.bands + band, a.takes_root != 0u ? sqrt(power) : power);
  }
}
#endif
#endif
