// Converts stored samples to floats in physical units: y = (count - zero) * gain + offset.
//
// The integer `zero` is subtracted first, which is exact, so that a small signal on a large offset loses no
// precision.
#ifndef DSP_KERNELS_TO_FLOAT_K
#define DSP_KERNELS_TO_FLOAT_K
#include "kernels/runtime/portable.h"

DSP_ARGUMENTS
DSP_CONSTANT uint to_float_run = 8u;

/// Grid: per_sample(frames, channels, to_float_run).
struct ToFloatArgs {
  BytesIn x;
  FloatsOut y;
  /// Four arrays of per-channel constants: zero, gain, offset, and what to add to a negative count to read it
  /// as unsigned.
  FloatsIn scales;
  /// Counts the results that are not finite, which hold_lost.k then replaces.
  WordsOut not_finite;
  uint frames;
  uint channels;
  uint sample_bytes;
  uint is_float;
  uint is_signed;
};
DSP_KERNEL(to_float, ToFloatArgs, 0)

#ifdef DEVICE_CODE
/// Converts a double, given as two words, to float with integer arithmetic, because not every GPU has
/// doubles. Underflow gives 0, and overflow infinity.
FUNCTION float narrow_double(uint low, uint high) {
  uint exponent = (high >> 20) & 0x7ffu, sign = high & 0x80000000u;
  if (exponent <= 896u) return 0.0f;
  if (exponent >= 896u + 255u) return float_of(0x7f800000u);
  uint bits = ((exponent - 896u) << 23) | ((high & 0xfffffu) << 3) | (low >> 29);
  uint round_up = (low & 0x1fffffffu) + (bits & 1u) > 0x10000000u ? 1u : 0u;
  return float_of(sign | (bits + round_up));
}

FUNCTION float integer_at(BytesIn x, uint index, uint bytes, bool is_signed) {
  // Counts in groups of four samples, which fill `bytes` words, because a byte index could overflow 32 bits.
  uint byte_in_four = index % 4u * bytes, word = index / 4u * bytes + byte_in_four / 4u,
       shift = byte_in_four % 4u * 8u;
  uint bits = get(x, word) >> shift, unused = 32u - 8u * bytes;
  if (shift > unused) bits |= get(x, word + 1u) << (32u - shift);
  return is_signed ? float(int(bits << unused) >> unused) : float(bits << unused >> unused);
}

MAIN(ToFloatArgs) {
  uint channel = GLOBAL_ID % a.channels, first = GLOBAL_ID / a.channels * to_float_run;
  if (first >= a.frames) return;

  float counts[to_float_run];
#define READ_RUN(value)                                                \
  UNROLL for (uint n = 0u; n < to_float_run; ++n) {                    \
    uint index = min(first + n, a.frames - 1u) * a.channels + channel; \
    counts[n] = value;                                                 \
  }
  if (a.is_float == 0u && a.sample_bytes == 2u) {
    READ_RUN(integer_at(a.x, index, 2u, a.is_signed != 0u))
  } else if (a.is_float == 0u) {
    READ_RUN(integer_at(a.x, index, a.sample_bytes, a.is_signed != 0u))
  } else if (a.sample_bytes == 4u) {
    READ_RUN(float_of(get(a.x, index)))
  } else {
    READ_RUN(narrow_double(get(a.x, 2u * index), get(a.x, 2u * index + 1u)))
  }

  uint table = a.channels + TABLE_OVERHANG, lost = 0u;
  float zero = get(a.scales, channel), gain = get(a.scales, table + channel);
  float offset = get(a.scales, 2u * table + channel), wrap = get(a.scales, 3u * table + channel);
  UNROLL for (uint n = 0u; n < to_float_run; ++n) {
    PRECISE float centred = counts[n] + (counts[n] < 0.0f ? wrap : 0.0f) - zero;
    float value = centred * gain + offset;
    bool finite = (bits_of(value) & 0x7f800000u) != 0x7f800000u;
    if (first + n < a.frames) {
      put(a.y, (first + n) * a.channels + channel, value);
      lost += finite ? 0u : 1u;
    }
  }
  if (lost != 0u) atomic_add(a.not_finite, 0u, lost);
}
#endif
#endif
