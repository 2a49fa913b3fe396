// What puts spikes into a simulated recording, and knows where they are.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace dsp {

/// Consecutive frames, in counts. A row may be wider than the channels.
struct CountRows {
  std::span<float> samples;
  std::size_t width;
  std::int64_t first_frame;

  [[nodiscard]] std::int64_t end_frame() const {
    return first_frame + static_cast<std::int64_t>(samples.size() / width);
  }
  [[nodiscard]] std::span<float> row(std::int64_t frame) const {
    return samples.subspan((frame - first_frame) * width, width);
  }
};

struct TrueSpike {
  /// The peak, once the ADC delays are undone, and the channel where it is largest.
  std::int64_t frame;
  std::int32_t channel;
  float amplitude_uv;
  std::int32_t unit;
  /// The peak's size divided by `own_noise_uv`.
  float sigma;
};

class SpikeSource {
 public:
  virtual ~SpikeSource() = default;

  /// The spikes whose peak is in [first_frame, end_frame), ordered by frame and then channel.
  [[nodiscard]] virtual std::vector<TrueSpike> spikes(std::int64_t first_frame,
                                                      std::int64_t end_frame) const = 0;
  /// What it adds to a sample does not depend on which other frames are in `rows`.
  virtual void add(const CountRows& rows) const = 0;
};

}  // namespace dsp
