// Joins clusters that are one cell.
#pragma once

#include "core/sort/learn/cluster.h"

namespace dsp::sorting {

/// Joins clusters whose templates agree at the drifts that both have seen, or nearest to both, and the parts
/// of a burst. It leaves the clusters in the order of `lies_before`.
void merge_clusters(const Scene& scene, std::vector<Cluster>& clusters, double sample_s, const Arena& arena);

}  // namespace dsp::sorting
