// A filter whose complex output is the analytic signal of a band, with no more look-ahead than is allowed.
//
// A causal IIR filter first takes out offsets and all that lies far above the band, so that the taps of a
// complex FIR filter may lie several frames apart. Those are fitted by least squares, so that the two filters
// together double the band, with no shift of phase, and remove its mirror image. With little look-ahead the
// fit predicts.
#pragma once

#include <optional>

#include "core/design/filter/band.h"
#include "core/design/filter/fourier.h"
#include "core/design/filter/sections.h"

namespace dsp {

struct AnalyticFilter {
  Sections first;
  /// Tap m weighs the frame `ahead - m * spacing` later than the output's.
  Complexes taps;
  std::size_t ahead = 0, spacing = 1;
  /// The worst errors for a lasting tone within the band: as a fraction of its amplitude, and in degrees.
  double envelope_error = 0, phase_error_degrees = 0;
};

/// Without a latency it takes as much as keeps the errors below 1%. Throws if the band lacks a corner, or
/// would need too many taps.
AnalyticFilter analytic_filter(const Band& band, std::optional<double> latency_s);

}  // namespace dsp
