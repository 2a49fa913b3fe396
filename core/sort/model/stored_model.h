// A sorter's model as the arrays of the folder model/ in its output. docs/sorting.md describes them.
#pragma once

#include <map>
#include <string>

#include "core/io/formats/templates/sorter_folder.h"
#include "core/sort/model/filtering.h"
#include "core/sort/model/unit.h"

namespace dsp::sorting {

/// The scene has neither noise nor motion.
struct StoredModel {
  Scene scene;
  std::vector<Unit> units;
  std::vector<Shank> shanks;
};

std::map<std::string, Array> model_arrays(const Scene& scene, const std::vector<Shank>& shanks,
                                          const std::vector<Unit>& units, const Filtering& filtering);

/// Throws if the arrays are damaged, or if the signal has another rate or other sites.
StoredModel load_model(const SorterFolder& folder, const Signal& signal);

}  // namespace dsp::sorting
