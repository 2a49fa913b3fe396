// Turns channel after channel into frame after frame.
#pragma once

#include <cstddef>

namespace dsp {

/// A sample stands at `data + frame * frame_step + channel * channel_step`.
template <class Byte>
struct SampleGrid {
  Byte* data;
  std::size_t frame_step, channel_step;
};

/// Copies `frames` by `channels` samples to where the channels of a frame are adjacent. In `from`, either
/// those or the frames of a channel are adjacent.
void interleave(SampleGrid<const std::byte> from, std::byte* to, std::size_t to_frame_bytes,
                std::size_t frames, std::size_t channels, std::size_t sample_bytes);

}  // namespace dsp
