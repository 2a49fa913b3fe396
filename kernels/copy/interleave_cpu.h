// CPU code of interleave.h.
//
// Shuffles are cheapest within a vector's blocks of 16 bytes. So each block transposes a square of its own,
// and the loads bring the squares of neighbouring channels together. Each store is a vector of one frame.
// Vectors have at most two blocks: four would need more channels at once than one cache set holds.

inline constexpr std::size_t block_bytes = 16, line_bytes = 64;

/// Samples of three bytes travel in lanes of four.
template <std::size_t bytes>
using Lane = hwy::UnsignedFromSize<std::bit_ceil(bytes)>;

/// Moves the samples that fill no square.
template <std::size_t bytes>
HWY_INLINE void move_singly(const InterleaveArgs& a, const Tile& part) {
  for (std::size_t channel = part.first_column; channel < part.end_column; ++channel) {
    const std::byte* from = a.x.address(channel * a.channel_step + part.first_row * bytes);
    std::byte* to = a.y.address(part.first_row * a.frame_step + channel * bytes);
    _Pragma("GCC unroll 4") for (uint frame = part.first_row; frame < part.end_row; ++frame) {
      std::memcpy(to, from, bytes);
      from += bytes;
      to += a.frame_step;
    }
  }
}

#if HWY_TARGET != HWY_SCALAR
/// Loads each block of a vector from `step` bytes after the one before.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_blocks(Tag tag, const std::byte* from, std::size_t step) {
  constexpr std::size_t blocks = hn::MaxLanes(Tag()) / block_bytes;
  if constexpr (blocks == 1) {
    return hn::LoadU(tag, reinterpret_cast<const std::uint8_t*>(from));
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_blocks(half, from + blocks / 2 * step, step), load_blocks(half, from, step));
  }
}

/// Transposes one square in each block of a vector of `width` bytes. Zipping row i with row i + side/2
/// rotates the bits of a sample's index by one, so log2(side) rounds exchange row and column.
template <std::size_t bytes, std::size_t width>
HWY_INLINE void move_squares(const InterleaveArgs& a, const std::byte* from, std::byte* to) {
  constexpr std::size_t side = block_bytes / sizeof(Lane<bytes>);
  alignas(16) static constexpr std::uint8_t spread[] = {0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11};
  alignas(16) static constexpr std::uint8_t packed[] = {0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0};
  const hn::FixedTag<std::uint8_t, width> octets;
  const hn::Repartition<Lane<bytes>, decltype(octets)> tag;
  hn::Vec<decltype(tag)> rows[side], zipped[side];
  UNROLL for (std::size_t row = 0; row < side; ++row) {
    auto loaded = load_blocks(octets, from + row * a.channel_step, side * a.channel_step);
    if constexpr (bytes == 3) loaded = hn::TableLookupBytes(loaded, hn::LoadDup128(octets, spread));
    rows[row] = hn::BitCast(tag, loaded);
  }
  constexpr int rounds = std::countr_zero(side);
  UNROLL for (int round = 0; round < rounds; ++round) {
    UNROLL for (std::size_t row = 0; row < side / 2; ++row) {
      zipped[2 * row] = hn::InterleaveLower(tag, rows[row], rows[row + side / 2]);
      zipped[2 * row + 1] = hn::InterleaveUpper(tag, rows[row], rows[row + side / 2]);
    }
    UNROLL for (std::size_t row = 0; row < side; ++row) rows[row] = zipped[row];
  }
  UNROLL for (std::size_t row = 0; row < side; ++row) {
    auto stored = hn::BitCast(octets, rows[row]);
    if constexpr (bytes == 3) stored = hn::TableLookupBytes(stored, hn::LoadDup128(octets, packed));
    hn::StoreU(stored, octets, reinterpret_cast<std::uint8_t*>(to + row * a.frame_step));
  }
}

/// Moves as many of the strip's first channels as fill groups of `vectors` vectors of `width` bytes, and
/// leaves the others in it.
template <std::size_t bytes, std::size_t width, std::size_t vectors>
HWY_INLINE void move_groups(const InterleaveArgs& a, Tile& strip) {
  constexpr uint side = block_bytes / sizeof(Lane<bytes>), across = width / sizeof(Lane<bytes>);
  constexpr uint channels = vectors * across, at_once = line_bytes / sizeof(Lane<bytes>);
  // A block of three-byte samples reaches into two more of them: a load into the following frames, and a
  // store into the following channels, which are written later.
  constexpr uint beyond = bytes == 3 ? 2 : 0;
  const uint end =
      strip.first_row + (std::max(strip.end_row - strip.first_row, beyond) - beyond) / side * side;
  for (; strip.first_column + channels + beyond <= strip.end_column; strip.first_column += channels) {
    // Rows that are a power of two apart share a cache set, so each line is finished soon after it is begun.
    for (uint first = strip.first_row; first < end; first += at_once) {
      _Pragma("GCC unroll 1") for (std::size_t channel = strip.first_column;
                                   channel < strip.first_column + channels; channel += across) {
        // The rows are too many and too short for the hardware to prefetch those of the next group.
        UNROLL for (std::size_t row = 0; row < across; ++row)
            prefetch(a.x, (channel + channels + row) * a.channel_step + first * bytes);
        const std::size_t last = std::min(first + at_once, end);
        _Pragma("GCC unroll 1") for (std::size_t frame = first; frame < last; frame += side) {
          move_squares<bytes, width>(a, a.x.address(channel * a.channel_step + frame * bytes),
                                     a.y.address(frame * a.frame_step + channel * bytes));
        }
      }
    }
    move_singly<bytes>(a, {end, strip.end_row, strip.first_column, strip.first_column + channels});
  }
}
#endif

template <std::size_t bytes>
HWY_NOINLINE void move_strips(const InterleaveArgs a, const Tile& tile) {
  // A strip has several cache lines of each channel, and its frames stay in cache until they are complete.
  constexpr uint frames = 4 * line_bytes / sizeof(Lane<bytes>);
  for (uint first = tile.first_row; first < tile.end_row; first += frames) {
    Tile strip{first, std::min(first + frames, tile.end_row), tile.first_column, tile.end_column};
#if HWY_TARGET != HWY_SCALAR
    constexpr std::size_t width = bytes == 3 ? block_bytes : std::min(sizeof(Vector), 2 * block_bytes);
    move_groups<bytes, width, 2 * line_bytes / width>(a, strip);
    move_groups<bytes, width, line_bytes / width>(a, strip);
    move_groups<bytes, block_bytes, 1>(a, strip);
#endif
    move_singly<bytes>(a, strip);
  }
}

/// The tile is not empty. All accesses lie between its first sample and its last.
void run(const InterleaveArgs& a, const Tile& tile) {
  const std::size_t frames = tile.end_row, channels = tile.end_column;
  if (!a.x.holds((channels - 1) * a.channel_step, frames * a.sample_bytes) ||
      !a.y.holds((frames - 1) * a.frame_step, channels * a.sample_bytes))
    return;
  with_constant<1, 2, 3, 4, 8>(a.sample_bytes, [&](auto bytes) HWY_ATTR { move_strips<bytes>(a, tile); });
}
