// CPU code of from_float.k. Vectors take the samples in memory order, whatever the number of channels.

template <std::size_t bytes, class Lane>
HWY_INLINE void store_low_bytes(BytesOut y, std::size_t index, const Lane (&values)[lanes],
                                std::size_t count) {
  if (!y.holds(index * bytes, count * bytes)) return;
  if (bytes == sizeof(Lane) && count == lanes) {
    std::memcpy(y.address(index * bytes), values, sizeof values);
    return;
  }
  for (std::size_t lane = 0; lane < std::min(count, lanes); ++lane)
    std::memcpy(y.address((index + lane) * bytes), &values[lane], bytes);
}

template <std::size_t bytes>
void to_integers(const FromFloatArgs& a, Frames samples) {
  const std::size_t table = a.channels + widest_vector;
  uint clipped = 0;
  for_each_sample_vector(
      samples.first, samples.end, a.channels,
      [&](std::size_t index, std::size_t channel, auto count) HWY_ATTR {
        const Vector rounded =
            hn::Round(load(a.x, index, count) * load(a.scales, channel)) + load(a.scales, table + channel);
        const Vector lowest = load(a.scales, 2 * table + channel),
                     beyond = load(a.scales, 3 * table + channel);
        const auto not_too_low = rounded >= lowest;
        clipped += lanes - hn::CountTrue(floats, hn::And(not_too_low, rounded < beyond));
        // 2^31 - 1 rounds up to 2^31 as a float, and the conversion then saturates.
        const Vector kept = hn::Min(hn::IfThenElse(not_too_low, rounded, lowest), beyond - splat(1));
        const auto counts = hn::BitCast(words, hn::ConvertTo(ints, kept));
        if constexpr (bytes == 2) {
          const hn::Rebind<std::uint16_t, Ints> halves;
          std::uint16_t values[lanes];
          hn::StoreU(hn::TruncateTo(halves, counts), halves, values);
          store_low_bytes<bytes>(a.y, index, values, count);
        } else {
          std::uint32_t values[lanes];
          hn::StoreU(counts, words, values);
          store_low_bytes<bytes>(a.y, index, values, count);
        }
      });
  if (clipped != 0) atomic_add(a.clipped, 0, clipped);
}

template <class Real>
void to_reals(const FromFloatArgs& a, Frames samples) {
  for_each_sample_vector(samples.first, samples.end, a.channels,
                         [&](std::size_t index, std::size_t channel, auto count) HWY_ATTR {
                           float scaled[lanes];
                           hn::StoreU(load(a.x, index, count) * load(a.scales, channel), floats, scaled);
                           Real values[lanes];
                           std::copy_n(scaled, lanes, values);
                           store_low_bytes<sizeof(Real)>(a.y, index, values, count);
                         });
}

void run(const FromFloatArgs& a, const Tile& tile) {
  const Frames samples(tile, from_float_run, a.count);
  if (a.is_float != 0)
    return a.sample_bytes == 4 ? to_reals<float>(a, samples) : to_reals<double>(a, samples);
  with_constant<1, 2, 3, 4>(a.sample_bytes, [&](auto bytes) HWY_ATTR { to_integers<bytes>(a, samples); });
}
