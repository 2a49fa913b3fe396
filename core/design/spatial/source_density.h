// The current source density along each shank: -conductivity * d²V/dy², so that sinks are negative.
//
// The second derivative at a depth is that of the least-squares fit of V = a + b y + c y² + d x to the usable
// electrodes at that depth and at the next one on either side. On a linear probe this is the usual
// three-point formula, for any spacing. The term in x keeps a gradient across the shank from looking like a
// source where columns are staggered or a row lacks an electrode.
#pragma once

#include "core/design/spatial/montage.h"

namespace dsp {

inline constexpr const char* source_density_unit = "uA/mm^3";

struct SourceDensitySettings {
  /// In S/m.
  double conductivity = 0.3;
  /// If above 0, the electrodes of each group lie in one line at this distance, the first at the tip.
  double spacing_um = 0;
  /// The standard deviation of a Gaussian along the shank, or 0.
  double smooth_um = 0;
};

/// One output in µA/mm³ for each depth but the two ends of each shank, from the tip up, and then the channels
/// that are no electrodes. The outputs do not depend on which electrodes with a position are usable. One that
/// cannot be computed is 0 and unusable.
Montage source_density_montage(const ChannelTable& input, const SourceDensitySettings& settings);

}  // namespace dsp
