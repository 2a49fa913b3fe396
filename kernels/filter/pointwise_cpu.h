// CPU code of pointwise.k. Vectors take the samples in memory order.

HWY_INLINE Vector angle_of(Vector re, Vector im) {
  const Vector across = hn::Abs(re), upwards = hn::Abs(im), larger = hn::Max(across, upwards),
               zero = hn::Zero(floats);
  const Vector t = hn::IfThenElseZero(larger > zero, hn::Min(across, upwards) / larger), s = t * t;
  Vector angle = ARC_TANGENT(splat, t, s);
  angle = hn::IfThenElse(upwards > across, splat(90) - angle, angle);
  angle = hn::IfThenElse(re < zero, splat(180) - angle, angle);
  return hn::IfThenElse(im < zero, hn::Neg(angle), angle);
}

template <uint function, class Count>
HWY_INLINE Vector apply(const PointwiseArgs& a, Vector x, std::size_t index, Count count) {
  if constexpr (function == pointwise_clamp) return hn::Clamp(x, splat(a.minimum), splat(a.maximum));
  if constexpr (function == pointwise_abs) return hn::Abs(x);
  if constexpr (function == pointwise_square) return x * x;
  if constexpr (function == pointwise_sqrt) return hn::Sqrt(x);
  if constexpr (function == pointwise_log10)
    return hn::IfThenElse(x >= hn::Zero(floats), hn::Log10(floats, hn::Max(x, splat(pointwise_tiniest))),
                          splat(infinity));
  if constexpr (function == pointwise_teager) {
    // Written in differences, so that a large offset causes no catastrophic cancellation.
    const Vector rise = x - load(a.other, index, count), fall = x - load(a.third, index, count);
    return x * (rise + fall) - rise * fall;
  }
  if constexpr (function == pointwise_modulus) {
    const Vector im = load(a.other, index, count);
    return hn::Sqrt(x * x + im * im);
  }
  if constexpr (function == pointwise_angle) return angle_of(x, load(a.other, index, count));
  if constexpr (function == pointwise_subtract) return x - load(a.other, index, count);
  if constexpr (function == pointwise_multiply) return x * load(a.other, index, count);
  if constexpr (function == pointwise_divide)
    return x / hn::Max(load(a.other, index, count), splat(a.minimum));
  if constexpr (function == pointwise_tanh) {
    HYPERBOLIC_TANGENT(Vector, splat, hn::Clamp(x, splat(-9), splat(9)), tangent);
    return tangent;
  }
  return x;
}

void run(const PointwiseArgs& a, const Tile& tile) {
  const Frames samples(tile, flat_tile, a.count);
  const std::size_t table = a.channels + widest_vector;
  std::size_t lost = 0;
  with_constant<0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12>(a.function, [&](auto function) HWY_ATTR {
    for_each_sample_vector(
        samples.first, samples.end, a.channels,
        [&](std::size_t index, std::size_t channel, auto count) HWY_ATTR {
          const Vector x = load(a.x, index, count),
                       centred = apply<function>(a, x, index, count) - load(a.tables, channel);
          Vector y =
              hn::MulAdd(centred, load(a.tables, table + channel), load(a.tables, 2 * table + channel));
          y = hn::IfThenElse(load(a.tables, 3 * table + channel) > hn::Zero(floats), x, y);
          const auto is_finite = hn::Abs(y) < splat(infinity);
          if (HWY_UNLIKELY(!hn::AllTrue(floats, is_finite))) {
            lost += hn::CountTrue(floats, hn::AndNot(is_finite, hn::FirstN(floats, count)));
            y = hn::IfThenElseZero(is_finite, y);
          }
          store(a.y, index, y, count);
        });
  });
  if (lost != 0) atomic_add(a.lost, 0, static_cast<uint>(lost));
}
