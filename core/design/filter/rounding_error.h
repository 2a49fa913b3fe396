// Predicts how far a cascade in float32 strays from the exact filter, without running it.
//
// The input is taken to be broadband: an offset with steps and noise. Each rounding is a source of white
// noise, as large as the value rounded, which reaches the output through the rest of the cascade. To that
// come the error of the rounded coefficients, and the offset that stays when `low` stops short because its
// increments round to 0.
// A lasting tone within a very sharp resonance fills it as broadband input cannot, and strays further.
#pragma once

#include <span>

#include "core/design/filter/cascade.h"
#include "core/design/filter/freq_response.h"

namespace dsp {

/// Peak errors of a forward and a backward pass, as fractions of the larger of the input's and the output's
/// peak.
struct RoundingError {
  double plain = 0, compensated = 0;
};

/// `rounded` holds the sections of `exact`, one for one.
RoundingError estimate_rounding_error(const Sections& exact, std::span<const StateVariable> rounded,
                                      const FrequencyGrid& grid);

}  // namespace dsp
