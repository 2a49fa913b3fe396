// Moves a waveform along the shank by interpolating between the sites (kriging).
//
// On most probes the sites are too far apart for that to be exact. So it only gives first guesses, and
// compares small differences. The signal itself is never interpolated.
#pragma once

#include "core/base/arena.h"
#include "core/sort/model/waveform.h"

namespace dsp::sorting {

class Kriging {
 public:
  Kriging() = default;
  Kriging(const Sites& sites, float max_shift_um, const Arena& arena);

  /// On `sites`, the waveform of a cell that has moved by `shift_um`, which is rounded to 1 µm.
  [[nodiscard]] Waveform moved(WaveformView waveform, float shift_um, SiteRange sites) const;
  [[nodiscard]] float max_shift_um() const { return static_cast<float>(reach_um_); }

 private:
  /// For each shift from `-reach_um_` on.
  std::vector<BandMatrix> matrices_;
  long reach_um_ = 0;
};

}  // namespace dsp::sorting
