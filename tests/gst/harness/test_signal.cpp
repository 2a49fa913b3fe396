#include "tests/gst/harness/test_signal.h"

#include <fmt/format.h>

#include <cmath>
#include <random>

namespace dsp::gst::test {

TestSignal::TestSignal(std::size_t channels, Rate rate) : signal{rate}, samples(frames * channels) {
  const std::size_t electrodes = channels - 1;
  for (std::size_t index = 0; index < electrodes; ++index) {
    const auto place = static_cast<double>(index);
    signal.table.push_back({.name = fmt::format("AP{}", index),
                            .unit = "uV",
                            .position = Position{0, 20 * place},
                            .delay_s = place / static_cast<double>(channels) / rate.hz()});
  }
  signal.table.push_back({.name = "SY0", .kind = ChannelKind::digital});

  std::mt19937 random(channels);
  std::normal_distribution<float> noise(30, 10);
  for (std::int64_t frame = 0; frame < frames; ++frame) {
    for (std::size_t channel = 0; channel < electrodes; ++channel) at(frame, channel) = noise(random);
    const auto from_spike = static_cast<float>(frame % 211 - 100);
    at(frame, frame / 211 % electrodes) -= 300 * std::exp(-from_spike * from_spike / 8);
    at(frame, electrodes) = frame / 50 % 2 == 0 ? 0 : 64;
  }
}

std::string_view TestSignal::bytes(std::int64_t first, std::int64_t end) const {
  return {reinterpret_cast<const char*>(samples.data()) + first * frame_bytes(),
          (end - first) * frame_bytes()};
}

std::string TestSignal::caps() const {
  return fmt::format("audio/x-raw,format=F32LE,layout=interleaved,channels={},rate={},exact-rate={}/{}",
                     signal.channels(), signal.rate.rounded(), signal.rate.numerator(),
                     signal.rate.denominator());
}

}  // namespace dsp::gst::test
