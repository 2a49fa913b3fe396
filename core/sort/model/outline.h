// A unit's template at its usual drift, and where it peaks.
#pragma once

#include "core/sort/model/unit.h"

namespace dsp::sorting {

struct Outline {
  Outline(const Scene& scene, const Unit& unit);

  Waveform waveform;
  /// Where its magnitude is largest.
  std::uint32_t peak_site = 0;
  int peak_frame = 0;
  /// The sites of its spikes' features, strongest first, and the range that holds them.
  std::vector<std::uint32_t> feature_sites;
  SiteRange feature_range;
};

/// For each unit, the one of the same number that fires most. It stands for them all.
std::vector<std::size_t> leaders_of(const std::vector<Unit>& units);

}  // namespace dsp::sorting
