// A small test recording in which every element has something to filter or find.
#pragma once

#include <string>
#include <vector>

#include "core/signal/channel_table.h"

namespace dsp::gst::test {

/// Noise on an offset, with a spike every 211 frames. The electrodes have positions and ADC delays, and the
/// last channel is a digital word.
struct TestSignal {
  static constexpr std::int64_t frames = 3000;

  explicit TestSignal(std::size_t channels = 6, Rate rate = {3000039, 100});

  [[nodiscard]] std::size_t frame_bytes() const { return signal.channels() * sizeof(float); }
  [[nodiscard]] float& at(std::int64_t frame, std::size_t channel) {
    return samples[frame * signal.channels() + channel];
  }
  /// The bytes of the frames `first` to before `end`.
  [[nodiscard]] std::string_view bytes(std::int64_t first = 0, std::int64_t end = frames) const;
  [[nodiscard]] std::string caps() const;

  Signal signal;
  std::vector<float> samples;
};

}  // namespace dsp::gst::test
