// What Phy has made of a sorter's templates: merges, splits and labels.
#pragma once

#include <cstdint>
#include <vector>

#include "core/base/logger.h"
#include "core/io/formats/templates/sorter_folder.h"

namespace dsp {

/// The unit of a template whose spikes are not to be reported.
inline constexpr std::int32_t noise_unit = -1;

/// The spikes of one template that are now in one cluster.
struct CuratedPart {
  std::int32_t cluster = 0;
  bool is_noise = false;
  std::size_t spikes = 0;
  /// The mean of their rows of pc_features.npy. Only if it was asked for, and the template has several parts.
  std::vector<double> features;
};

/// One more than the highest number in a file such as spike_clusters.npy, or 0.
std::size_t numbers_in(const SorterFolder& folder, std::string_view name);

/// For each of `templates`, its parts, largest first. A template without spikes is a cluster of its own.
std::vector<std::vector<CuratedPart>> curated_parts(const SorterFolder& folder, std::size_t templates,
                                                    bool with_features = false);

/// For each of `templates`, the cluster that has most of its spikes, or `noise_unit` if that is labelled as
/// noise. Warns of clusters that were split off, and so have no template.
std::vector<std::int32_t> curated_units(const SorterFolder& folder, std::size_t templates,
                                        const Logger& logger);

}  // namespace dsp
