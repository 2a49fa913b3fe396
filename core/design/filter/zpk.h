// A filter as zeros, poles and gain (SciPy's `zpk`), the form in which each step of a classical IIR design is
// simple.
#pragma once

#include <complex>
#include <vector>

#include "core/design/filter/sections.h"

namespace dsp {

/// Complex roots come with their conjugates, and real ones have an imaginary part of exactly 0.
using Roots = std::vector<std::complex<double>>;

/// gain * prod(x - zero) / prod(x - pole), where x is s or z. There are no more zeros than poles.
struct Zpk {
  Roots zeros, poles;
  double gain = 1;
};

/// The transfer function at a real s or z.
double response_at(const Zpk& filter, double place);

/// Converts to second-order sections, like scipy.signal.zpk2sos. Each pair of poles takes the nearest zeros,
/// starting with the pair closest to the unit circle. There must be as many zeros as poles. An odd order has
/// one section whose b2 and a2 are exactly 0.
Sections to_sections(const Zpk& digital);

}  // namespace dsp
