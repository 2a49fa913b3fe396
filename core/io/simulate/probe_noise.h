// The noise of a simulated probe: an offset and white noise for each channel, and noise that all share.
#pragma once

#include <cmath>

#include "core/base/random.h"
#include "core/io/simulate/probe_layout.h"

namespace dsp {

/// Standard deviations.
inline constexpr double own_noise_uv = 8, common_noise_uv = 12;

inline double bell(double x) { return std::exp(-x * x / 2); }
/// A bell this wide has a gain below 0.001 at half the rate, so the ADCs' delays can be corrected.
inline constexpr double narrowest_bell_frames = 1.2;

class ProbeNoise {
 public:
  /// It uses the branches 0 to 2 of `random`.
  ProbeNoise(const Noise& random, const AdcPattern& adcs, std::size_t channels);

  /// The channels, padded to whole patterns of the ADCs so that loops have no tail.
  [[nodiscard]] std::size_t row_size() const { return offsets_.size(); }
  /// One frame, in counts.
  void fill(std::int64_t frame, std::span<float> row) const;

 private:
  Noise own_, common_;
  std::size_t pattern_;
  std::vector<float> offsets_;
  /// The taps that smooth the common noise, from `AdcPattern::sampled`.
  std::vector<float> smoothing_;
};

}  // namespace dsp
