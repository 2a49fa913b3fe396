// CPU code of to_float.k. Vectors take the samples in memory order, whatever the number of channels.

struct Packed24 {
  std::uint8_t low, middle;
  std::int8_t high;
  explicit operator float() const { return static_cast<float>(high * 65536 + middle * 256 + low); }
};

/// Stored samples need not be aligned.
template <class Sample>
HWY_INLINE void copy_samples(BytesIn x, std::size_t index, std::size_t count, Sample* samples) {
  if (x.holds(index * sizeof(Sample), count * sizeof(Sample))) {
    std::memcpy(samples, x.address(index * sizeof(Sample)), count * sizeof(Sample));
  }
}

/// A full vector is loaded directly, as bytes. Compilers split a memcpy into two halves, and loading those
/// back as one vector stalls the processor.
template <class Sample>
HWY_INLINE auto load_samples(BytesIn x, std::size_t index, std::size_t count) {
  const hn::Rebind<Sample, Floats> tag;
#if HWY_TARGET != HWY_SCALAR
  if (count == lanes && x.holds(index * sizeof(Sample), lanes * sizeof(Sample))) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(x.address(index * sizeof(Sample)));
    return hn::BitCast(tag, hn::LoadU(hn::Repartition<std::uint8_t, decltype(tag)>(), bytes));
  }
#endif
  Sample samples[lanes] = {};
  copy_samples(x, index, count, samples);
  return hn::LoadU(tag, samples);
}

template <class Sample>
HWY_INLINE Vector load_counts(BytesIn x, std::size_t index, std::size_t count) {
  if constexpr (std::is_same_v<Sample, float>) {
    return load_samples<Sample>(x, index, count);
  } else if constexpr (std::is_same_v<Sample, std::int32_t>) {
    return hn::ConvertTo(floats, load_samples<Sample>(x, index, count));
  } else if constexpr (std::is_integral_v<Sample>) {
    return hn::ConvertTo(floats, hn::PromoteTo(ints, load_samples<Sample>(x, index, count)));
  } else {
    Sample samples[lanes] = {};
    copy_samples(x, index, count, samples);
    float converted[lanes];
    for (std::size_t lane = 0; lane < lanes; ++lane) converted[lane] = static_cast<float>(samples[lane]);
    return hn::LoadU(floats, converted);
  }
}

template <class Sample>
void convert(const ToFloatArgs& a, const Tile& tile) {
  const std::size_t table = a.channels + widest_vector;
  uint lost = 0;
  for_each_sample_vector(
      tile, Frames(tile, to_float_run, a.frames), a.channels,
      [&](std::size_t index, std::size_t channel, auto count) HWY_ATTR {
        Vector counts = load_counts<Sample>(a.x, index, count);
        counts += hn::IfThenElseZero(counts < hn::Zero(floats), load(a.scales, 3 * table + channel));
        const Vector values = hn::MulAdd(counts - load(a.scales, channel), load(a.scales, table + channel),
                                         load(a.scales, 2 * table + channel));
        if constexpr (std::is_floating_point_v<Sample>)
          lost += lanes - hn::CountTrue(floats, hn::IsFinite(values));
        store(a.y, index, values, count);
      });
  if (lost != 0) atomic_add(a.not_finite, 0, lost);
}

void run(const ToFloatArgs& a, const Tile& tile) {
  if (a.is_float != 0) return a.sample_bytes == 4 ? convert<float>(a, tile) : convert<double>(a, tile);
  switch (a.sample_bytes) {
    case 1:
      return a.is_signed != 0 ? convert<std::int8_t>(a, tile) : convert<std::uint8_t>(a, tile);
    case 2:
      return a.is_signed != 0 ? convert<std::int16_t>(a, tile) : convert<std::uint16_t>(a, tile);
    case 3:
      return convert<Packed24>(a, tile);
    default:
      return convert<std::int32_t>(a, tile);
  }
}
