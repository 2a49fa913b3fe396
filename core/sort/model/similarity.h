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

/// What is left around a spike. `explained` is the spike's own whitened energy.
class Misfit {
 public:
  Misfit(const SpatialNoise& noise, WaveformView residual);

  /// Whether it is far above the noise, and much larger than the spike. An artefact is fitted with many such
  /// spikes.
  [[nodiscard]] bool is_artefact(float explained) const { return !(energy_ <= 8 * usual_ + explained / 2); }
  /// Whether it is well above the noise, and the spike is under 5 standard deviations of noise as loud as
  /// that. Or whether it is an artefact that all sites share, which whitening hides.
  [[nodiscard]] bool drowns(float explained) const {
    return energy_ > usual_ * std::max(2.0F, explained / 25) || unmixed_ > 4 * usual_ + explained / 2;
  }
  /// Its energy beyond that of the known noise.
  [[nodiscard]] float excess() const { return energy_ - usual_; }
  /// Whether that is more than chance, more than a good template leaves, and far more than `usual_excess`,
  /// which most spikes of the unit stay below. The signal is then something else that resembles the unit.
  [[nodiscard]] bool is_foreign(float explained, float usual_excess) const {
    return excess() > std::max({4 * std::sqrt(2 * usual_), 0.15F * explained, 3 * usual_excess});
  }

 private:
  /// Its energy after whitening, that with each site only scaled, and that of the known noise.
  float energy_, unmixed_ = 0, usual_;
};

}  // namespace dsp::sorting
