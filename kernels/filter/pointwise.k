// Applies a function f to each sample, then scales each channel: y = (f(x) - centre) * factor + offset. A
// result that is not finite becomes 0.
#ifndef DSP_KERNELS_POINTWISE_K
#define DSP_KERNELS_POINTWISE_K
#include "kernels/runtime/flat.h"

DSP_ARGUMENTS
DSP_CONSTANT uint pointwise_same = 0u, pointwise_clamp = 1u, pointwise_abs = 2u, pointwise_square = 3u;
DSP_CONSTANT uint pointwise_sqrt = 4u, pointwise_log10 = 5u;
/// The logarithm's argument is raised to at least this, so that 0 gives a finite result below that of any
/// signal.
DSP_CONSTANT float pointwise_tiniest = 1e-37f;
/// The Teager energy operator: x^2 - other * third, where `other` and `third` are the neighbouring frames.
DSP_CONSTANT uint pointwise_teager = 6u;
/// The modulus, and the angle in degrees, of the complex number x + i * other.
DSP_CONSTANT uint pointwise_modulus = 7u, pointwise_angle = 8u;
DSP_CONSTANT uint pointwise_tanh = 9u;
/// x - other, x * other, and x / max(other, minimum).
DSP_CONSTANT uint pointwise_subtract = 10u, pointwise_multiply = 11u, pointwise_divide = 12u;

/// Grid: flat(count).
struct PointwiseArgs {
  FloatsIn x;
  FloatsIn other;
  FloatsIn third;
  FloatsOut y;
  /// Four arrays of per-channel constants: centre, factor, offset and bypass. Where bypass is 1, y = x.
  FloatsIn tables;
  /// Counts the results that were not finite.
  WordsOut lost;
  uint count;
  uint channels;
  uint function;
  float minimum;
  float maximum;
};
DSP_KERNEL(pointwise, PointwiseArgs, flat_group)

// A GPU's built-in atan and tanh may be inaccurate, so all back ends use these approximations. In both, `of`
// converts a float to the working type: float or a CPU vector.

/// atan(t) in degrees, for t from 0 to 1 and s = t^2: formula 4.4.49 of Abramowitz and Stegun.
#define ARC_TANGENT(of, t, s)                                    \
  (of(57.29577951f) * t *                                        \
   (of(1.0f) + s * (of(-0.3333314528f) +                         \
                    s * (of(0.1999355085f) +                     \
                         s * (of(-0.1420889944f) +               \
                              s * (of(0.1065626393f) +           \
                                   s * (of(-0.0752896400f) +     \
                                        s * (of(0.0429096138f) + \
                                             s * (of(-0.0161657367f) + s * of(0.0028662257f))))))))))

/// Declares `result` = tanh(value), for |value| <= 9; beyond that, tanh rounds to +-1. It takes a Pade
/// approximant of tanh(value / 8), and applies tanh(2u) = 2 tanh(u) / (1 + tanh(u)^2) three times.
#define HYPERBOLIC_TANGENT(T, of, value, result)                                           \
  T eighth = (value) * of(0.125f), square = eighth * eighth;                               \
  T above = eighth * (of(1.0f) + square * (of(1.0f / 9.0f) + square * of(1.0f / 945.0f))); \
  T below = of(1.0f) + square * (of(4.0f / 9.0f) + square * of(1.0f / 63.0f));             \
  UNROLL for (uint doubled = 0u; doubled < 3u; ++doubled) {                                \
    T product = above * below;                                                             \
    below = above * above + below * below;                                                 \
    above = product + product;                                                             \
  }                                                                                        \
  T result = above / below

#ifdef DEVICE_CODE
FUNCTION float angle_of(float re, float im) {
  float larger = max(abs(re), abs(im)), t = larger > 0.0f ? min(abs(re), abs(im)) / larger : 0.0f, s = t * t;
  float angle = ARC_TANGENT(float, t, s);
  if (abs(im) > abs(re)) angle = 90.0f - angle;
  if (re < 0.0f) angle = 180.0f - angle;
  return im < 0.0f ? -angle : angle;
}

#define EACH_SAMPLE UNROLL for (uint n = 0u; n < flat_run; ++n)
#define READ(from) get(from, min(FLAT_INDEX(n), a.count - 1u))

MAIN(PointwiseArgs) {
  float x[flat_run], f[flat_run];
  EACH_SAMPLE f[n] = x[n] = READ(a.x);
  if (a.function == pointwise_clamp) {
    EACH_SAMPLE f[n] = min(max(x[n], a.minimum), a.maximum);
  } else if (a.function == pointwise_abs) {
    EACH_SAMPLE f[n] = abs(x[n]);
  } else if (a.function == pointwise_square) {
    EACH_SAMPLE f[n] = x[n] * x[n];
  } else if (a.function == pointwise_sqrt) {
    EACH_SAMPLE f[n] = sqrt(abs(x[n]));
  } else if (a.function == pointwise_log10) {
    EACH_SAMPLE f[n] = 0.4342944819f * log(max(x[n], pointwise_tiniest));
  } else if (a.function == pointwise_teager) {
    EACH_SAMPLE {
      float before = READ(a.other), after = READ(a.third);
      PRECISE float rise = x[n] - before, fall = x[n] - after;
      f[n] = x[n] * (rise + fall) - rise * fall;
    }
  } else if (a.function == pointwise_modulus) {
    EACH_SAMPLE f[n] = sqrt(x[n] * x[n] + READ(a.other) * READ(a.other));
  } else if (a.function == pointwise_angle) {
    EACH_SAMPLE f[n] = angle_of(x[n], READ(a.other));
  } else if (a.function == pointwise_subtract) {
    EACH_SAMPLE f[n] = x[n] - READ(a.other);
  } else if (a.function == pointwise_multiply) {
    EACH_SAMPLE f[n] = x[n] * READ(a.other);
  } else if (a.function == pointwise_divide) {
    EACH_SAMPLE f[n] = x[n] / max(READ(a.other), a.minimum);
  } else if (a.function == pointwise_tanh) {
    EACH_SAMPLE {
      HYPERBOLIC_TANGENT(float, float, min(max(x[n], -9.0f), 9.0f), tangent);
      f[n] = tangent;
    }
  }

  uint table = a.channels + TABLE_OVERHANG, channel = FLAT_INDEX(0u) % a.channels,
       onwards = flat_group % a.channels;
  uint lost = 0u;
  EACH_SAMPLE {
    PRECISE float centred = f[n] - get(a.tables, channel);
    float y = centred * get(a.tables, table + channel) + get(a.tables, 2u * table + channel);
    bool is_lost = (bits_of(y) & 0x7f800000u) == 0x7f800000u ||
                   ((a.function == pointwise_sqrt || a.function == pointwise_log10) && x[n] < 0.0f);
    if (FLAT_INDEX(n) < a.count) {
      bool passes = get(a.tables, 3u * table + channel) != 0.0f;
      put(a.y, FLAT_INDEX(n), passes ? x[n] : is_lost ? 0.0f : y);
      lost += is_lost && !passes ? 1u : 0u;
    }
    channel += onwards;
    if (channel >= a.channels) channel -= a.channels;
  }
  lost = subgroup_sum(lost);
  if (lost != 0u && LANE == 0u) atomic_add(a.lost, 0u, lost);
}
#endif
#endif
