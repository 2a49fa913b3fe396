// Joins clusters that are one cell.
#pragma once

#include "core/sort/learn/cluster.h"

namespace dsp::sorting {

/// Joins clusters whose templates agree at the drifts that both have seen, or nearest to both, and the parts
/// of a burst. It leaves the clusters in the order of `lies_before`. `span_ratio` says that one cluster's
/// snippets may span that many times more time and drift than another's, although both cells fire all along.
void merge_clusters(const Scene& scene, std::vector<Cluster>& clusters, double sample_s, const Arena& arena,
                    float span_ratio = 1);

}  // namespace dsp::sorting
