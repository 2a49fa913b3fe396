// Clustering by modes: points belong to different clusters only if the density dips between them.
//
// As in ISO-SPLIT, the points are first cut into many small parts. Neighbouring parts are then projected on
// the line that separates them best, and joined unless their histogram has a dip. Each cluster is treated
// again in its own principal components.
#pragma once

#include <Eigen/Core>
#include <optional>
#include <vector>

namespace dsp::sorting {

/// The clusters of the columns, each as ascending indices. Every point is in one.
std::vector<std::vector<int>> find_modes(const Eigen::MatrixXf& points);

/// Where the density of the values dips between two groups of them, if it does.
std::optional<float> dip_between(const std::vector<float>& lower, const std::vector<float>& upper);

}  // namespace dsp::sorting
