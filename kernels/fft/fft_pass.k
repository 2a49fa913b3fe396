// One pass of a batched radix-2 FFT: VARIANT butterfly stages, in place, on each column of the layout in
// strips.h.
//
// The forward transform is decimation in frequency. Its passes go from the highest bit of the row index to
// the lowest, and give the result of numpy.fft.fft in bit-reversed order. The inverse is decimation in time,
// unscaled, and takes that order as input, so a convolution never reorders anything. Its last forward pass
// and its first inverse pass combine the same rows, so one launch does both, with the product in between.
#ifndef DSP_KERNELS_FFT_PASS_K
#define DSP_KERNELS_FFT_PASS_K
#include "kernels/fft/strips.h"

DSP_ARGUMENTS
/// Grid: a row for each `1 << stages` rows of each strip, and `strip_width` columns.
struct FftPassArgs {
  FloatsOut work;
  /// The real and imaginary parts of exp(-2 pi i k / rows), for k below rows / 2.
  FloatsIn twiddles;
  /// The frequency response that multiplies the spectrum. Each row has its real parts
  /// and then its imaginary parts, either as per-channel constants or as one value for all channels.
  FloatsIn response;
  Strips strips;
  /// The pass covers `stages` bits of the row index, from `low_bit` upwards.
  uint low_bit;
  uint stages;
  uint is_backwards;
  /// The number of real parts in a row of `response`. Unless it is 0, the pass runs forwards, multiplies, and
  /// runs backwards.
  uint table;
};

/// The first of the rows that a cell of the grid combines.
DSP_FUNCTION uint first_row_of(FftPassArgs of, uint cell) {
  uint low = cell & ((1u << of.low_bit) - 1u);
  return (((cell - low) << of.stages) + low) & ((1u << of.strips.bits) - 1u);
}

#ifndef DEVICE_CODE
/// The number of passes for a transform of 2^bits rows. A CPU's registers hold 8 rows, which allows 3 stages
/// in a pass. A GPU thread's hold 32, but two passes of at most 16 rows keep more threads busy.
/// GPUs with narrow subgroups have too few registers for 32 rows, and take seconds to compile that variant.
inline uint fft_pass_plan(uint bits, const DeviceLimits& device) {
  const uint stages = !device.is_gpu ? 3 : bits <= 8 || device.subgroup < 32 ? 4 : 5;
  return (bits + stages - 1) / stages;
}
#endif
DSP_KERNEL(fft_pass, FftPassArgs, 128)

/// Applies `count` butterfly stages to the arrays `re` and `im`, whose element n is row
/// `row + (n << low_bit)`. `T` is float or a CPU vector, and `of` converts a float to `T`.
#define FFT_STAGES(T, of, count, backwards)                                                         \
  UNROLL for (uint turn = 0u; turn < (count); ++turn) {                                             \
    UNROLL for (uint pair = 0u; pair < (1u << (count)) / 2u; ++pair) {                              \
      uint bit = (backwards) ? turn : (count) - 1u - turn, within_half = pair & ((1u << bit) - 1u); \
      uint p = 2u * pair - within_half, q = p + (1u << bit);                                        \
      uint angle = ((within_half << a.low_bit) + (row & ((1u << a.low_bit) - 1u)))                  \
                   << (a.strips.bits - a.low_bit - bit);                                            \
      T cosine = of(get(a.twiddles, angle)), sine = of(get(a.twiddles, angle + 1u));                \
      T other_re = (backwards) ? re[q] * cosine + im[q] * sine : re[q];                             \
      T other_im = (backwards) ? im[q] * cosine - re[q] * sine : im[q];                             \
      T less_re = re[p] - other_re, less_im = im[p] - other_im;                                     \
      re[p] += other_re;                                                                            \
      im[p] += other_im;                                                                            \
      re[q] = (backwards) ? less_re : less_re * cosine - less_im * sine;                            \
      im[q] = (backwards) ? less_im : less_re * sine + less_im * cosine;                            \
    }                                                                                               \
  }

#ifdef DEVICE_CODE
#define ROWS (1u << VARIANT)

MAIN(FftPassArgs) {
  uint lane = GLOBAL_ID % strip_width, cell = GLOBAL_ID / strip_width,
       strip = cell >> (a.strips.bits - VARIANT);
  if (strip >= a.strips.count) return;
  uint row = first_row_of(a, cell), place = place_in(a.strips, strip, row) + lane;
  uint pitch = 2u * strip_width << a.low_bit;

  float re[ROWS], im[ROWS];
  UNROLL for (uint n = 0u; n < ROWS; ++n) {
    re[n] = get(a.work, place + n * pitch);
    im[n] = get(a.work, place + n * pitch + strip_width);
  }
  if (a.is_backwards == 0u) {
    FFT_STAGES(float, float, uint(VARIANT), false)
  }
  if (a.table != 0u) {
    uint channel = a.table > 1u ? column_of(a.strips, strip, lane) % a.strips.channels : 0u;
    UNROLL for (uint n = 0u; n < ROWS; ++n) {
      uint entry = 2u * (row + (n << a.low_bit)) * a.table + channel;
      float by_re = get(a.response, entry), by_im = get(a.response, entry + a.table), old_re = re[n];
      re[n] = old_re * by_re - im[n] * by_im;
      im[n] = old_re * by_im + im[n] * by_re;
    }
  }
  if (a.is_backwards != 0u || a.table != 0u) {
    FFT_STAGES(float, float, uint(VARIANT), true)
  }
  UNROLL for (uint n = 0u; n < ROWS; ++n) {
    put(a.work, place + n * pitch, re[n]);
    put(a.work, place + n * pitch + strip_width, im[n]);
  }
}
#endif
#endif
