// The shapes of which the sorter builds every waveform, and the filters that measure their weights.
//
// The first `scored_shapes` filters are short, and their outputs on noise are uncorrelated and have equal
// variance. So comparing their weights is the matched filter for coloured noise.
#pragma once

#include "core/signal/rate.h"
#include "core/sort/model/waveform.h"

namespace dsp::sorting {

/// Lengths in frames, which follow from the rate.
struct BasisWindow {
  /// A causal filter leaves a longer tail, and its scores must not wait long after the peak.
  explicit BasisWindow(Rate rate, bool causal = false);

  /// A waveform has `length` frames, and its peak is at about `peak`.
  int peak, length;
  /// The scoring filters are 0 outside these frames.
  int scored_length, first_scored;
  bool is_causal;

  bool operator==(const BasisWindow&) const = default;
};

struct TimeBasis {
  /// A column for each shape.
  using Columns = Eigen::Matrix<float, Eigen::Dynamic, basis_shapes, Eigen::RowMajor>;
  using Square = Eigen::Matrix<float, basis_shapes, basis_shapes>;

  /// Turns a waveform's weights into those of the same waveform, `frames` later.
  [[nodiscard]] Square delay(double frames) const;

  BasisWindow window;
  /// `filters' * shapes` is the identity.
  Columns shapes, filters;
};

/// The columns, `frames` later.
TimeBasis::Columns delayed(const TimeBasis::Columns& columns, double frames);
/// The columns, later by each of the `spike_phases` fractions of a frame.
std::vector<TimeBasis::Columns> at_each_phase(const TimeBasis::Columns& columns);

}  // namespace dsp::sorting
