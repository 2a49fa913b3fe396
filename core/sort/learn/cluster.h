// A set of spikes with the unit that is fitted to them.
#pragma once

#include <memory>

#include "core/sort/model/unit.h"

namespace dsp::sorting {

/// One spike of the sample.
struct Snippet {
  /// Its samples belong to the survey that found the spike, or to `owner`.
  WaveformView waveform;
  double time_s = 0;
  float drift_um = 0;
  /// The number of spikes that it stands for, if only some were kept.
  float weight = 1;
  /// The multiple of its unit's template that was subtracted.
  float scale = 0;
  /// Its `Spike::margin`.
  float margin = 0;
  /// For a peak without a unit, the depth of the site on which it was found.
  float peak_um = 0;
  std::shared_ptr<const Waveform> owner;
  /// Tells a live sorter which of its units the spike came from. 0 is none.
  std::uint32_t lineage = 0;
};

/// How a unit fared when it was matched.
struct Record {
  /// Whether the unit is worth reporting.
  [[nodiscard]] bool is_clear() const { return margin > 7; }

  /// The median of `Spike::margin`.
  float margin = 0;
  /// The share of its spikes that lie at a fixed lag from those of a larger unit, beyond chance.
  float trailing = 0;
};

struct Cluster {
  /// Fits the unit. There is at least one snippet, and they come from `sample_s` of signal.
  Cluster(const Scene& scene, std::uint32_t shank, std::vector<Snippet> members, double sample_s);

  std::vector<Snippet> snippets;
  Unit unit;
  /// For each knot: the number of snippets there, and the whitened energy of the template's error by noise.
  std::vector<float> counts, errors;
  /// For each snippet, its size as a multiple of the template.
  std::vector<float> sizes;
  /// Empty if these spikes have not been matched as one unit.
  std::optional<Record> record;
  /// Whether it must go on, as a unit of a saved model must. It is then neither removed nor merged with
  /// another such.
  bool is_fixed = false;
};

std::vector<const Unit*> units_of(const std::vector<Cluster>& clusters);

void delay_snippets(const TimeBasis& basis, double frames, std::span<Snippet> snippets);

/// Moves the template's peak to where the basis expects it, if it has strayed.
void centre_in_time(const Scene& scene, Cluster& cluster, double sample_s);

/// The snippets as columns: moved to one drift, and whitened on `sites`. If `unit` is given, its template is
/// subtracted first.
Eigen::MatrixXf features_of(const Scene& scene, std::span<const Snippet> snippets, float drift_um,
                            SiteRange sites, const Unit* unit = nullptr);

}  // namespace dsp::sorting
