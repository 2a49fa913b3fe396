// Designs a filter whose complex output is the analytic signal of a band, like a band-pass followed by
// scipy.signal.hilbert, but with limited look-ahead.
//
// A causal IIR filter first removes DC and frequencies far above the band, so that the taps of the complex
// FIR filter after it can be several frames apart. The taps are fitted by least squares, so that the two
// filters together have gain 2 and zero phase in the band, and gain 0 in its negative-frequency image. With
// little look-ahead, the fitted filter acts as a predictor.
#pragma once

#include <optional>

#include "core/design/filter/band.h"
#include "core/design/filter/fourier.h"
#include "core/design/filter/sections.h"

namespace dsp {

struct AnalyticFilter {
  Sections first;
  /// Output frame n is the sum over m of taps[m] * u[n + ahead - m * spacing], where u is the output of
  /// `first`.
  Complexes taps;
  std::size_t ahead = 0, spacing = 1;
  /// The worst errors for a steady tone in the band: of the envelope as a fraction of the amplitude, and of
  /// the phase in degrees.
  double envelope_error = 0, phase_error_degrees = 0;
};

/// The default latency is 1.5 / W seconds, where W is the transition width in Hz; that keeps the errors below
/// 1%. Throws if the band lacks a corner, or would need too many taps.
AnalyticFilter analytic_filter(const Band& band, std::optional<double> latency_s);

}  // namespace dsp
