// The probes that can be simulated: where their sites are, and when their ADCs sample.
#pragma once

#include <vector>

#include "core/signal/channel_table.h"

namespace dsp {

/// The values are public as a GStreamer enumeration.
enum class ProbeLayout { neuropixels_1, neuropixels_2, neuropixels_ultra, linear, tetrodes, utah };

/// That of Neuropixels 1.0 at the usual amplifier gain of 500.
inline constexpr double simulated_uv_per_count = 2.34375;

/// The layout's pattern continues for any number of channels.
Signal simulated_signal(ProbeLayout layout, std::int32_t channels, Rate rate);

/// When each channel is sampled. The pattern of delays repeats after 24 or 32 channels.
class AdcPattern {
 public:
  static constexpr std::size_t max_size = 32;

  explicit AdcPattern(ProbeLayout layout);

  [[nodiscard]] std::size_t size() const { return delays_frames_.size(); }
  [[nodiscard]] double delay_frames(std::size_t channel) const { return delays_frames_[channel % size()]; }

  /// Samples `shape` at each channel's moment. Each frame gets a row of `max_size` channels.
  template <class Shape>
  [[nodiscard]] std::vector<float> sampled(std::int64_t first_frame, std::int64_t frames,
                                           const Shape& shape) const {
    std::vector<float> rows;
    for (std::int64_t frame = first_frame; frame < first_frame + frames; ++frame) {
      for (std::size_t channel = 0; channel < max_size; ++channel)
        rows.push_back(static_cast<float>(shape(static_cast<double>(frame) + delay_frames(channel))));
    }
    return rows;
  }

 private:
  std::vector<double> delays_frames_;
};

}  // namespace dsp
