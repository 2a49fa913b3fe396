// A small probe with known units, and signals that are sums of their spikes. The sorter's kernels are checked
// on it.
#pragma once

#include "core/sort/match/matcher.h"

namespace dsp::sorting {

struct Planted {
  /// The first frame of its waveform.
  double start;
  std::uint32_t unit;
  float scale;
};

struct KnownSpikes {
  static constexpr std::uint32_t site_count = 21, unit_count = 19, window_frames = 2400;
  static constexpr double drift_um = 2;

  /// Unit n is largest on site n + 1.
  KnownSpikes();

  /// One of each unit, far apart, and at every phase and place in a row.
  static std::vector<Planted> lone_spikes();
  /// Spikes that overlap in time and on their sites.
  static std::vector<Planted> overlapping_spikes();
  [[nodiscard]] Block signal_of(Stream& stream, const std::vector<Planted>& spikes) const;
  /// What the matcher finds.
  [[nodiscard]] Matched match(Stream& stream, const Block& signal) const;

  Scene scene;
  std::vector<Unit> units;
};

}  // namespace dsp::sorting
