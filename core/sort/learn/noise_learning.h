// Measures the covariance of the noise between sites, in the moments when no spike is near.
#pragma once

#include "core/base/arena.h"
#include "core/sort/learn/sample.h"
#include "core/sort/model/spatial_noise.h"

namespace dsp::sorting {

/// For each site, whether it is flat, or far quieter or louder than the others of its shank, for more than a
/// twentieth of the time.
std::vector<bool> find_bad_sites(const Excerpts& excerpts, const Sites& sites);

/// It is the noise in the weights of the basis's first shapes. A bad site counts as so noisy that nothing
/// rests on it.
std::vector<SpatialNoise::Local> learn_noise(const Excerpts& excerpts, const Sites& sites,
                                             const std::vector<bool>& is_bad, const TimeBasis& basis,
                                             const Arena& arena);

}  // namespace dsp::sorting
