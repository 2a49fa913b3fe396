// Predicts the error of a cascade in float32 against the exact filter, without running it.
//
// The input is assumed to be broadband: an offset with steps and noise. Each rounding is modelled as white
// noise in proportion to the value rounded, which reaches the output through the rest of the cascade. Two
// more errors are added: that of the rounded coefficients, and the dead band, the offset that remains when
// the increments of `low` round to 0.
//
// A steady tone inside a very sharp resonance excites it more than broadband input can, so its error may
// exceed the prediction.
#pragma once

#include "core/design/filter/cascade.h"
#include "core/design/filter/freq_response.h"

namespace dsp {

/// Peak errors of a forward and a backward pass, as fractions of the larger of the input's and the output's
/// peak.
struct RoundingError {
  double plain = 0, compensated = 0;
};

/// `rounded` holds the sections of `exact`, one for one. Chamberlin's form has no compensated kind.
RoundingError estimate_rounding_error(const Sections& exact, const Cascade& rounded,
                                      const FrequencyGrid& grid);

}  // namespace dsp
