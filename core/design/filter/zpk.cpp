#include "core/design/filter/zpk.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace dsp {
namespace {

using Root = Roots::value_type;

bool is_real(Root root) { return root.imag() == 0; }

/// Keeps one root of each conjugate pair.
Roots upper_half(Roots roots) {
  std::erase_if(roots, [](Root root) { return root.imag() < 0; });
  return roots;
}

/// Removes and returns the root of least cost.
Root take(Roots& roots, auto cost) {
  const auto best = std::ranges::min_element(roots, {}, cost);
  const Root root = *best;
  roots.erase(best);
  return root;
}

Root take_real(Roots& roots, auto cost) {
  return take(roots, [&](Root root) { return std::pair(!is_real(root), cost(root)); });
}

/// Removes and returns the root of least cost, with its conjugate or, if it is real, with the next best real
/// root.
std::pair<Root, Root> take_pair(Roots& roots, auto cost) {
  const Root first = take(roots, cost);
  return {first, is_real(first) ? take_real(roots, cost) : std::conj(first)};
}

auto distance_to(Root pole) {
  return [pole](Root zero) { return std::abs(zero - pole); };
}

}  // namespace

double response_at(const Zpk& filter, double place) {
  Root response = filter.gain;
  for (const Root zero : filter.zeros) response *= place - zero;
  for (const Root pole : filter.poles) response /= place - pole;
  return response.real();
}

Sections to_sections(const Zpk& digital) {
  Roots zeros = upper_half(digital.zeros), poles = upper_half(digital.poles);
  const auto damping = [](Root pole) { return 1 - std::abs(pole); };
  Sections sections;
  if (digital.poles.size() % 2 == 1) {
    const Root pole = take_real(poles, damping);
    sections.push_back({.b1 = -take_real(zeros, distance_to(pole)).real(), .a1 = -pole.real()});
  }
  while (!poles.empty()) {
    const auto [p, q] = take_pair(poles, damping);
    const auto [y, z] = take_pair(zeros, distance_to(p));
    sections.push_back({1, -(y + z).real(), (y * z).real(), -(p + q).real(), (p * q).real()});
  }
  Section& first = sections.front();
  for (double* b : {&first.b0, &first.b1, &first.b2}) *b *= digital.gain;
  return sections;
}

}  // namespace dsp
