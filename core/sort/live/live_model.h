// What a live sorter's learner hands to the thread that labels the spikes. Nobody changes it afterwards.
#pragma once

#include "core/sort/match/catalogue.h"
#include "core/sort/match/scoring.h"

namespace dsp::sorting {

/// The units after one round of learning.
struct Edition {
  Scene scene;
  std::vector<Unit> units;
  /// See `Roster::lineages`.
  std::vector<std::uint32_t> lineages;
  /// On the stream's device, and for all of its channels.
  MatrixMultiply precision;
  Catalogue catalogue{scene, units};
  /// It also has the units that have ended.
  std::shared_ptr<const SortedUnits> sorted;
};

/// An edition at one drift.
struct LiveModel {
  std::shared_ptr<const Edition> edition;
  /// See `Roster::usual_excesses`.
  std::vector<float> usual_excesses;
  /// These two are in host memory. They are empty if there are no units.
  std::shared_ptr<const Placement> placement;
  Products products;
  /// On the stream's device.
  ScoreWeights scoring;
};

}  // namespace dsp::sorting
