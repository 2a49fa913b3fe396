// Converts floats in physical units to a stored sample format. An integer sample is round(x * scale) + zero,
// clipped to its range, with ties rounded to even. A floating-point sample is x * scale.
#ifndef DSP_KERNELS_FROM_FLOAT_K
#define DSP_KERNELS_FROM_FLOAT_K
#include "kernels/runtime/portable.h"

DSP_ARGUMENTS
/// Samples for each thread. Four samples of any size fill whole words, so no two threads write the same word.
DSP_CONSTANT uint from_float_run = 4u;

/// Grid: per_element(count, from_float_run).
struct FromFloatArgs {
  FloatsIn x;
  BytesOut y;
  /// Four arrays of per-channel constants: scale, zero, the minimum count, and the maximum count plus 1.
  FloatsIn scales;
  WordsOut clipped;
  uint count;
  uint channels;
  uint sample_bytes;
  uint is_float;
};
DSP_KERNEL(from_float, FromFloatArgs, 0)

#ifdef DEVICE_CODE
/// The upper word of the double that equals a float. Denormals become 0.
FUNCTION uint double_high(uint bits) {
  uint exponent = (bits >> 23) & 0xffu, sign = bits & 0x80000000u;
  if (exponent == 0u) return sign;
  return sign | ((exponent == 255u ? 2047u : exponent + 896u) << 20) | ((bits & 0x7fffffu) >> 3);
}

MAIN(FromFloatArgs) {
  if (GLOBAL_ID >= (a.count + from_float_run - 1u) / from_float_run) return;
  uint first = GLOBAL_ID * from_float_run, table = a.channels + TABLE_OVERHANG;
  uint next_word = GLOBAL_ID * a.sample_bytes, pending = 0u, pending_bits = 0u, clipped = 0u;

  for (uint index = first; index < min(first + from_float_run, a.count); ++index) {
    uint channel = first % a.channels + (index - first);
    float value = get(a.x, index) * get(a.scales, channel);
    uint bits = bits_of(value), width = min(8u * a.sample_bytes, 32u);
    if (a.is_float == 0u) {
      float rounded = round_even(value) + get(a.scales, table + channel);
      float lowest = get(a.scales, 2u * table + channel), beyond = get(a.scales, 3u * table + channel);
      bool is_nan = (bits & 0x7fffffffu) > 0x7f800000u;
      clipped += is_nan || rounded < lowest || rounded >= beyond ? 1u : 0u;
      bits = !is_nan && rounded >= beyond ? uint(beyond) - 1u
                                          : uint(int(is_nan ? lowest : max(rounded, lowest)));
      bits = bits << (32u - width) >> (32u - width);
    } else if (a.sample_bytes == 8u) {
      put(a.y, next_word++, (bits & 0x7f800000u) == 0u ? 0u : bits << 29);
      bits = double_high(bits);
    }
    pending |= bits << pending_bits;
    pending_bits += width;
    if (pending_bits >= 32u) {
      put(a.y, next_word++, pending);
      pending_bits -= 32u;
      pending = pending_bits == 0u ? 0u : bits >> (width - pending_bits);
    }
  }
  if (pending_bits != 0u) put(a.y, next_word, pending);
  if (clipped != 0u) atomic_add(a.clipped, 0u, clipped);
}
#endif
#endif
