// Finds the spikes of known units in a window of signal.
#pragma once

#include <deque>

#include "core/sort/match/peeler.h"
#include "core/sort/match/scoring.h"

namespace dsp::sorting {

struct Matched {
  std::shared_ptr<const Placement> placement;
  /// In order of time.
  std::vector<Spike> spikes;
  /// The number of further fits, within artefacts.
  std::size_t dropped = 0;
};

class Matcher {
 public:
  static constexpr std::size_t max_units = 16384;

  Matcher(Stream& stream, const Scene& scene);

  /// Call it when the scene's noise has changed, and then `set_units`.
  void take_noise();
  /// It must come before `start`, while no search is under way. See `Placer` for the units.
  void set_units(std::vector<const Unit*> units);

  /// Queues the search of a window, which has a channel for each site, at the drift of `time_s`.
  void start(const Block& window, double time_s);
  /// Waits for the oldest search. Spikes within artefacts are left out.
  Matched finish();

 private:
  Stream& stream_;
  const Scene& scene_;
  LaggedShapes lagged_;
  Placer placer_;
  std::optional<MatrixMultiply> precision_;
  Scoring scoring_;
  TemplateMultiplier multiplier_;
  Products products_;
  Peeler peeler_;
  /// That of the latest search, and those of the searches that have not been collected.
  std::shared_ptr<const Placement> multiplied_;
  std::deque<std::shared_ptr<const Placement>> pending_;
};

}  // namespace dsp::sorting
