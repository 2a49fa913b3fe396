// Converts planar samples (channel after channel) to interleaved ones (frame after frame).
#pragma once

#include <cstddef>

namespace dsp {

/// A sample stands at `data + frame * frame_step + channel * channel_step`.
template <class Byte>
struct SampleGrid {
  Byte* data;
  std::size_t frame_step, channel_step;
};

/// Copies `frames` by `channels` samples to `to`, interleaved. `from` must be contiguous either across
/// channels or across frames.
void interleave(SampleGrid<const std::byte> from, std::byte* to, std::size_t to_frame_bytes,
                std::size_t frames, std::size_t channels, std::size_t sample_bytes);

}  // namespace dsp
