// Measures the quality of a recording from pieces that are spread over its whole length.
#pragma once

#include "core/run/device_options.h"
#include "core/run/file_source.h"

namespace dsp::batch {

struct Survey {
  enum class Health { good, dead, noisy, outside, unused };

  /// A value at a place in time and on the probe.
  struct Mark {
    /// From 0 to 1 of the recorded time.
    float time;
    std::int32_t channel;
    float depth_um, size;
  };

  /// Only the electrodes.
  Signal signal;
  double recorded_s = 0, sampled_s = 0;
  bool has_pauses = false;
  /// Whether the rate is high enough to show spikes.
  bool shows_spikes = false;

  /// For each electrode. The noise is that above `highpass_hz`.
  double highpass_hz = 0;
  std::vector<double> noise;
  std::vector<Health> health;

  /// From the bin above 0 Hz on: the 10th, 50th and 90th percentile of the good electrodes' power density.
  double bin_hz = 0;
  std::vector<std::array<double, 3>> spectrum;

  /// The spikes with their amplitudes. If there can be none, the noise of each channel in each piece.
  std::vector<Mark> marks;
  std::size_t pieces = 0;
};

/// Nothing if no electrode is read.
std::optional<Survey> survey_of(const FileSettings& reading, const DeviceChoice& device);

}  // namespace dsp::batch
