// Compares two templates at the lag at which they agree best.
#pragma once

#include "core/sort/model/unit.h"

namespace dsp::sorting {

/// For each lag, the scored weights that each shape gives: entry (k, j) is filter j on shape k, when the
/// filter starts that many frames after the shape.
class LaggedShapes {
 public:
  using Table = Eigen::Matrix<float, basis_shapes, scored_shapes, Eigen::RowMajor>;

  explicit LaggedShapes(const TimeBasis& basis);

  /// Beyond these lags all is 0.
  [[nodiscard]] int first_lag() const { return first_lag_; }
  [[nodiscard]] int end_lag() const { return first_lag_ + static_cast<int>(tables_.size()); }
  [[nodiscard]] const Table& at(int lag) const { return tables_[lag - first_lag_]; }

 private:
  int first_lag_;
  std::vector<Table> tables_;
};

struct Likeness {
  /// The correlation of the two templates after whitening, from -1 to 1.
  float cosine = 0;
  /// The second template fits a spike of the first best if it starts this many frames later.
  float lag = 0;
};

/// A template with what its scores need.
struct Scorer {
  Scorer() = default;
  Scorer(const SpatialNoise& noise, Waveform waveform);

  Waveform plain, weighted;
  /// Its squared length after whitening.
  float energy = 0;
};

Likeness likeness_of(const Scorer& first, const Scorer& second, const LaggedShapes& lagged, int max_lag);

/// The indices of the units whose templates overlap much with that of `units[index]`, itself included. The
/// units are in the order of `lies_before`.
std::pair<std::size_t, std::size_t> units_near(std::span<const Unit* const> units, std::size_t index);

/// Whether what is left around a spike is far above the noise, and much larger than the spike, whose whitened
/// energy is `explained`. An artefact is fitted with many such spikes.
bool is_misfit(const SpatialNoise& noise, WaveformView residual, float explained);

}  // namespace dsp::sorting
