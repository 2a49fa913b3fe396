// Turns second-order sections into the form that the IIR kernels run in float32.
//
// A section has the states `band` and `low`, and advances by increments, which keeps poles near 1 accurate:
//
//   rest  = x - low
//   y     = out_rest * rest + out_band * band + out_low * low
//   band += band_band * band + cross * rest
//   low  += cross * band + low_rest * rest        (both from the old band)
//
// Compensated, each state keeps what its rounding lost:
//
//   step   = increment + carry
//   carry  = step - ((state + step) - state)
//   state += step
//
// For a constant input the steady state is band = 0, low = x.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/design/filter/sections.h"

namespace dsp {

/// The defaults pass the input on unchanged.
struct StateVariable {
  float band_band = 0, cross = 0, low_rest = 0, out_rest = 1, out_band = 0, out_low = 1;
};

/// Which zeros go with which poles, and the order in which the sections run.
struct Arrangement {
  bool is_paired_by_pitch = false;
  std::vector<std::size_t> order;
};

struct Cascade {
  /// In the order in which to run them, with the gain spread so that no signal in between is tiny or huge.
  std::vector<StateVariable> sections;
  /// Whether the states must carry their rounding errors along (Kahan) for the result to stay within the
  /// tolerance.
  bool compensated = false;
  Arrangement arrangement;
  /// Whether it uses so much of the tolerance that none is left for joining spans of time that ran apart.
  bool is_ill_conditioned = false;
};

/// Throws if a section is unstable or not finite, or if float32 cannot stay within 1e-5 of the input's peak,
/// run forwards and then backwards over an offset with steps and noise.
/// It keeps the `preferred` arrangement if that will do, so that a running filter's states keep their
/// meaning.
Cascade plan_cascade(const Sections& sections, const Arrangement& preferred = {});

/// The frames after which a wrong starting state, of a size that the input could cause, changes the output
/// by less than `fraction` of the input's peak: the tail of the sum of |impulse response|, rounded up by a
/// few percent. Saturates at 2^40.
std::int64_t decay_frames(std::span<const StateVariable> sections, double fraction);

/// A^frames - I, where A advances the states (band 0, low 0, band 1, ...) by one frame of zero input.
/// Row-major, with two rows and two columns a section. Of `count` such matrices, each goes twice as far as
/// the one before.
std::vector<double> state_transitions(std::span<const StateVariable> sections, std::int64_t frames,
                                      std::size_t count = 1);

/// For each of that many frames, the states that an input of 1 in it leaves after the last, from rest.
std::vector<double> state_responses(std::span<const StateVariable> sections, std::size_t frames);

/// The `padlen` that scipy.signal.sosfiltfilt takes by default.
int filtfilt_padding(const Sections& sections);

}  // namespace dsp
