// How the signal was filtered before it was sorted.
#pragma once

#include <filesystem>

namespace dsp::sorting {

struct Filtering {
  /// The orders of the Butterworth high-pass.
  static constexpr int zero_phase_order = 3, causal_order = 2;

  double highpass_hz = 0;
  bool takes_median = false, is_causal = false;
};

/// That of the model which is saved in a sorter's folder.
Filtering stored_filtering(const std::filesystem::path& path);

}  // namespace dsp::sorting
