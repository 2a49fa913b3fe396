// Converts second-order sections (SciPy's `sos`) into the state-variable form that the IIR kernel runs in
// float32.
//
// A section has two states, `band` and `low`. Each frame adds an increment to them, which keeps poles near
// z = 1 accurate:
//
//   rest  = x - low
//   y     = out_rest * rest + out_band * band + out_low * low
//   band += band_band * band + cross * rest
//   low  += cross * band + low_rest * rest        (both from the old band)
//
// A compensated cascade adds the increments by Kahan summation, so each state also carries its rounding
// error:
//
//   step   = increment + carry
//   carry  = step - ((state + step) - state)
//   state += step
//
// Chamberlin's form is the case low_rest = 0, which takes half the arithmetic if it is written like this:
//
//   high  = (x - low) - damping * band            (band_band = -cross * damping)
//   low  += cross * band
//   y     = by_high * high + by_band * band + by_low * low        (the new low, and the old band)
//   band += cross * high
//
// In all but the first section, by_high = 1 and by_band = 0. That leaves room only for zeros with b0 = b2,
// such as those on the unit circle, and the first section carries the gain of all.
//
// For a constant input the steady state is band = 0, low = x.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/design/filter/sections.h"

namespace dsp {

/// From the cheapest to the most exact. The trapezoidal form is the general recurrence, with the `low_rest`
/// that keeps its states small at any frequency.
enum class SectionForm { chamberlin, trapezoidal, compensated };

/// Chamberlin's form is for cascades that one launch can run.
inline constexpr std::size_t max_chamberlin_sections = 8;

/// The exact effect of a section's float32 coefficients. The defaults pass the input on unchanged.
struct StateVariable {
  double band_band = 0, cross = 0, low_rest = 0, out_rest = 1, out_band = 0, out_low = 1;
};

/// What the kernel multiplies by: the members of `StateVariable` in their order, or in Chamberlin's form
/// damping, cross, 0, by_high, by_band and by_low.
std::array<float, 6> coefficients_of(const StateVariable& section, SectionForm form);

struct Cascade {
  /// In the order in which they run, with the gain distributed so that no intermediate signal is tiny or
  /// huge.
  std::vector<StateVariable> sections;
  /// The cheapest that keeps the result within the tolerance.
  SectionForm form = SectionForm::trapezoidal;
  /// Whether rounding uses more than half the tolerance even with compensation. The kernel must then not
  /// filter spans of time in parallel, because joining them adds error.
  bool is_ill_conditioned = false;
};

/// Chooses the pairing, order, scaling and form of the sections.
///
/// Throws if a section is unstable or not finite, or if the predicted error in float32 exceeds the tolerance:
/// 1e-5 of the input's peak, for a forward and a backward pass over an offset with steps and noise.
Cascade plan_cascade(const Sections& sections);

/// The number of frames after which a wrong initial state changes the output by less than `fraction` of the
/// input's peak, for any state that such an input could produce. It is the n at which the sum of |h[k]| over
/// k >= n falls below `fraction`, where h is the impulse response, overestimated by a few percent. Saturates
/// at 2^40.
std::int64_t decay_frames(std::span<const StateVariable> sections, double fraction);

/// Transition matrices A^n - I, for the `count` values n = frames, 2 * frames, 4 * frames, ... The matrix A
/// advances the states (band 0, low 0, band 1, ...) by one frame of zero input. Each matrix is row-major,
/// with two rows and two columns for each section.
std::vector<double> state_transitions(std::span<const StateVariable> sections, std::int64_t frames,
                                      std::size_t count = 1);

/// The impulse responses of the states: row n is the state after `frames` frames, starting from zero, for a
/// unit impulse at frame n.
std::vector<double> state_responses(std::span<const StateVariable> sections, std::size_t frames);

/// The `padlen` that scipy.signal.sosfiltfilt takes by default.
int filtfilt_padding(const Sections& sections);

}  // namespace dsp
