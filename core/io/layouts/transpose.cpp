#include "core/io/layouts/transpose.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <utility>

namespace dsp {
namespace {

/// One square of 16 bytes a side, in the vectors that every 64-bit processor has. Zipping row i with row
/// i + n/2 rotates the bits of a sample's index by one, so log2(n) rounds exchange row and column.
template <class Sample, std::size_t... lane>
void transpose_square(const std::byte* from, std::size_t from_step, std::byte* to, std::size_t to_step,
                      std::index_sequence<lane...> /*lanes*/) {
  constexpr std::size_t n = sizeof...(lane);
  using Vector [[gnu::vector_size(16)]] = Sample;
  Vector rows[n], zipped[n];
  (std::memcpy(&rows[lane], from + lane * from_step, 16), ...);
#pragma GCC unroll 4
  for (std::size_t round = 1; round < n; round *= 2) {
#pragma GCC unroll 8
    for (std::size_t row = 0; row < n / 2; ++row) {
      const Vector upper = rows[row], lower = rows[row + n / 2];
      zipped[2 * row] = __builtin_shufflevector(upper, lower, (lane / 2 + lane % 2 * n)...);
      zipped[2 * row + 1] = __builtin_shufflevector(upper, lower, (n / 2 + lane / 2 + lane % 2 * n)...);
    }
    ((rows[lane] = zipped[lane]), ...);
  }
  (std::memcpy(to + lane * to_step, &rows[lane], 16), ...);
}

template <class Sample>
void transpose_samples(const std::byte* from, std::size_t channel_step, std::byte* to, std::size_t frame_step,
                       std::size_t frames, std::size_t channels) {
  // Works in strips of 256 frames. A strip reads several consecutive cache lines of each channel, and its
  // output stays in cache until it is complete.
  constexpr std::size_t bytes = sizeof(Sample), side = 16 / bytes, strip = 256;
  for (std::size_t first = 0; first < frames; first += strip) {
    const std::size_t end = std::min(first + strip, frames);
    for (std::size_t left = 0; left < channels; left += side) {
      const std::size_t right = std::min(left + side, channels);
      std::size_t frame = first;
      if constexpr (std::is_integral_v<Sample>) {
        for (; right - left == side && frame + side <= end; frame += side) {
          transpose_square<Sample>(from + left * channel_step + frame * bytes, channel_step,
                                   to + frame * frame_step + left * bytes, frame_step,
                                   std::make_index_sequence<side>());
        }
      }
      for (std::size_t channel = left; channel < right; ++channel) {
        for (std::size_t rest = frame; rest < end; ++rest) {
          std::memcpy(to + rest * frame_step + channel * bytes, from + channel * channel_step + rest * bytes,
                      bytes);
        }
      }
    }
  }
}

}  // namespace

void interleave(SampleGrid<const std::byte> from, std::byte* to, std::size_t to_frame_bytes,
                std::size_t frames, std::size_t channels, std::size_t sample_bytes) {
  if (from.channel_step == sample_bytes) {
    for (std::size_t frame = 0; frame < frames; ++frame) {
      std::memcpy(to + frame * to_frame_bytes, from.data + frame * from.frame_step, channels * sample_bytes);
    }
    return;
  }
  const auto transpose = sample_bytes == 1   ? transpose_samples<std::uint8_t>
                         : sample_bytes == 2 ? transpose_samples<std::uint16_t>
                         : sample_bytes == 3 ? transpose_samples<std::array<std::byte, 3>>
                         : sample_bytes == 4 ? transpose_samples<std::uint32_t>
                                             : transpose_samples<std::uint64_t>;
  transpose(from.data, from.channel_step, to, to_frame_bytes, frames, channels);
}

}  // namespace dsp
