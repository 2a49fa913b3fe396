// Consecutive frames on a device: interleaved float32 in physical units.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/device/buffer.h"

namespace dsp {

/// A block is immutable once it has been passed on, so anyone may keep it without a copy.
struct Block {
  Buffer<float> samples;
  std::size_t channels = 1;
  /// The index of the first frame in the recording.
  std::int64_t first_frame = 0;

  [[nodiscard]] std::size_t frames() const { return samples.size() / channels; }
  [[nodiscard]] bool empty() const { return samples.empty(); }
  [[nodiscard]] std::int64_t end_frame() const { return first_frame + static_cast<std::int64_t>(frames()); }

  /// `count` frames, after skipping `skip`.
  [[nodiscard]] Block part(std::size_t skip, std::size_t count) const {
    return {samples.view(skip * channels, count * channels), channels,
            first_frame + static_cast<std::int64_t>(skip)};
  }
  [[nodiscard]] Block first(std::size_t count) const { return part(0, count); }
  [[nodiscard]] Block last(std::size_t count) const { return part(frames() - count, count); }
  [[nodiscard]] Block after(std::size_t skip) const { return part(skip, frames() - skip); }
};

}  // namespace dsp
