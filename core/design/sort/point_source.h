// Locates a spike by fitting a point source to its amplitudes on the sites around it.
//
// A centre of mass is pulled towards the sites, so that a moving cell seems to stick to each row in turn. A
// fitted source moves evenly, and may lie beside the sites.
#pragma once

#include <optional>
#include <span>

namespace dsp {

struct SiteAmplitude {
  float x_um, y_um, amplitude;
};

struct PointSource {
  /// z is the distance from the plane of the sites.
  float x_um, y_um, z_um;
};

/// The least-squares fit of amplitude = a / distance². Empty if the amplitudes do not look like a cell's: if
/// they hardly fall with distance, as in an artefact, or if only one site has any.
std::optional<PointSource> fit_point_source(std::span<const SiteAmplitude> sites);

}  // namespace dsp
