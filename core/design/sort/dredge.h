// Decentralised registration, after DREDge (Windolf et al., Nature Methods 2025).
//
// For a pair of times, the cross-correlation of their peaks along the depth gives a shift D and a weight U.
// The displacements p minimise the sum of U loss(D - (p_i - p_j)) over the pairs, with a robust loss. This
// needs no reference picture, and withstands changes in firing. Each time is paired with the next few and
// with ever fewer of the later ones, so the work grows in proportion to the length.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "core/base/arena.h"
#include "core/design/sort/depth_knots.h"
#include "core/design/sort/located_peaks.h"

namespace dsp {

/// The displacements, as knots by bins, each from the peaks in a window around its knot. Each row has the
/// mean 0. Two bins may differ by up to `reach_um`. Bins with few peaks are joined, and get one displacement.
Eigen::MatrixXd register_pairs(const std::vector<PeakBin>& bins, const DepthKnots& knots, double reach_um,
                               const Arena& arena);

}  // namespace dsp
