// The peaks of one shank, as drift is estimated from them.
#pragma once

#include <vector>

namespace dsp {

struct LocatedPeak {
  float x_um, y_um;
  /// The natural logarithm of its amplitude over all sites, in noise levels.
  float log_size;
};

/// The peaks of about a second.
struct PeakBin {
  /// The middle of its recorded time.
  double time_s = 0;
  std::vector<LocatedPeak> peaks;
};

}  // namespace dsp
