#include "core/io/layouts/transpose.h"

#include <algorithm>
#include <cstring>

#include "kernels/copy/interleave.h"

namespace dsp {

void interleave(SampleGrid<const std::byte> from, std::byte* to, std::size_t to_frame_bytes,
                std::size_t frames, std::size_t channels, std::size_t sample_bytes) {
  if (from.channel_step == sample_bytes) {
    for (std::size_t frame = 0; frame < frames; ++frame) {
      std::memcpy(to + frame * to_frame_bytes, from.data + frame * from.frame_step, channels * sample_bytes);
    }
    return;
  }
  if (sample_bytes > 4 && sample_bytes != 8) {
    for (std::size_t channel = 0; channel < channels; ++channel) {
      interleave({from.data + channel * from.channel_step, from.frame_step, sample_bytes},
                 to + channel * sample_bytes, to_frame_bytes, frames, 1, sample_bytes);
    }
    return;
  }
  // A tile counts its frames in 32 bits.
  constexpr std::size_t max_frames = std::size_t{1} << 30;
  for (std::size_t first = 0; first < frames && channels > 0; first += max_frames) {
    const std::size_t count = std::min(max_frames, frames - first);
    const kernels::InterleaveArgs arguments{
        .x = {from.data + first * sample_bytes, (channels - 1) * from.channel_step + count * sample_bytes},
        .y = {to + first * to_frame_bytes, (count - 1) * to_frame_bytes + channels * sample_bytes},
        .channel_step = from.channel_step,
        .frame_step = to_frame_bytes,
        .sample_bytes = static_cast<std::uint32_t>(sample_bytes)};
    kernels::interleave.on_cpu(
        &arguments, {0, static_cast<std::uint32_t>(count), 0, static_cast<std::uint32_t>(channels)});
  }
}

}  // namespace dsp
