// A filter as zeros, poles and gain: the form in which every stage of a classical design is simple.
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

/// At a real s or z.
double response_at(const Zpk& filter, double place);

/// Gives each pair of a digital filter's poles the nearest zeros, the sharpest pair first. There are as many
/// zeros as poles. An odd order has one section whose b2 and a2 are exactly 0.
Sections to_sections(const Zpk& digital);

}  // namespace dsp
