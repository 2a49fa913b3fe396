// Joins clusters that are one cell.
#pragma once

#include "core/sort/learn/cluster.h"

namespace dsp::sorting {

/// How the snippets were chosen.
enum class Sampling {
  /// Evenly from all of a recording.
  even,
  /// The latest of each unit. So those of one unit may span much more time and drift than those of another,
  /// although both fire all along.
  latest,
};

/// Joins clusters whose templates agree at the drifts that both have seen, or nearest to both, and the parts
/// of a burst. It leaves the clusters in the order of `lies_before`.
void merge_clusters(const Scene& scene, std::vector<Cluster>& clusters, double sample_s, const Arena& arena,
                    Sampling sampling = Sampling::even);

}  // namespace dsp::sorting
