// Gives a saved model the merges, splits and labels that were made in Phy.
#pragma once

#include "core/io/formats/templates/sorter_folder.h"
#include "core/sort/model/unit.h"

namespace dsp::sorting {

/// Merged units get their cluster's number, and those labelled as noise are hidden. Each part of a split gets
/// a template of its own, from the mean features of its spikes. The result is in the order of `lies_before`.
std::vector<Unit> apply_curation(const SorterFolder& folder, const Scene& scene, std::vector<Unit> units,
                                 const Arena& arena);

}  // namespace dsp::sorting
