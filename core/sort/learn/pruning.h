// Removes clusters that are no cell.
#pragma once

#include "core/sort/learn/cluster.h"

namespace dsp::sorting {

/// Removes those that are two units firing at once. The clusters are in the order of `lies_before`.
void prune_collisions(const Scene& scene, std::vector<Cluster>& clusters, const Arena& arena);

/// Also removes those whose record shows that they are the remains of larger spikes, or that other units or
/// noise explain their spikes nearly as well.
void prune_clusters(const Scene& scene, std::vector<Cluster>& clusters, double sample_s, const Arena& arena);

}  // namespace dsp::sorting
