// Makes new clusters: from peaks that no unit explains, and from units that hold more than one cell.
#pragma once

#include "core/sort/learn/cluster.h"

namespace dsp::sorting {

/// No unit is made of fewer spikes of the sample.
inline constexpr std::size_t min_cluster_spikes = 10;

/// `peaks` has those of each shank, in order of time.
std::vector<Cluster> seed_clusters(const Scene& scene, const std::vector<std::vector<Snippet>>& peaks,
                                   double sample_s, const Arena& arena);

/// Replaces each cluster whose residuals have several modes by one for each.
void split_clusters(const Scene& scene, std::vector<Cluster>& clusters, double sample_s, const Arena& arena);

}  // namespace dsp::sorting
