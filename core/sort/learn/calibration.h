// What a sorter knows before it labels a spike, and the steps by which it learns that from a sample.
#pragma once

#include <optional>

#include "core/sort/learn/sample.h"
#include "core/sort/match/catalogue.h"
#include "core/sort/model/sorter_setup.h"

namespace dsp::sorting {

class Calibration {
 public:
  /// Throws if the signal cannot be sorted, or if the model does not suit it.
  Calibration(const SorterSetup& setup, const Arena& arena);

  /// Measures the noise, and unless the model has them, finds the sites and the basis. Then there is a scene,
  /// unless all electrodes are bad.
  void measure(Stream& stream, const Sampler& sampler, const Logger& logger);
  /// Measures the noise again, for a scene that has it. Electrodes may turn bad, or return.
  void measure_again(Stream& stream, const Sampler& sampler, const Logger& logger);
  /// Learns the units, or where those of the saved model lie. The scene must have its motions.
  void find_units(Stream& stream, const Sampler& sampler, const Logger& logger);

  [[nodiscard]] bool is_saved() const { return is_saved_; }
  [[nodiscard]] std::vector<bool> drifting_shanks() const;
  /// Fills in all but the units, which a `Catalogue` describes.
  void describe(SortedUnits& sorted, const std::vector<Motion>& motions) const;
  /// Warns if the units of a saved model have fired far too seldom.
  void check_rates(const SpikeTotals& totals, const Logger& logger) const;

  std::vector<Shank> shanks;
  std::optional<Scene> scene;
  std::vector<Unit> units;
  /// No new unit may get a number below this.
  std::size_t used_numbers = 0;

 private:
  void take_noise(const Excerpts& excerpts, const Arena& arena);
  /// Marks the bad channels as unusable, and warns of them. Returns whether there are any.
  bool mark_bad_channels(const Excerpts& excerpts, const Sites& sites, const Logger& logger);
  [[nodiscard]] std::string names_of(const Sites& sites, const std::vector<bool>& is_named) const;

  Signal signal_;
  Filtering filtering_;
  std::string preprocessing_;
  bool is_saved_;
  /// For each channel.
  std::vector<double> deviations_;
};

}  // namespace dsp::sorting
