#include "core/design/cascade.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/design/rounding_error.h"
#include "core/design/spectrum.h"
#include "core/error.h"

namespace dsp {
namespace {

constexpr double tolerance = 1e-5;

bool is_stable(const Quadratic& poles) {
  return poles.c0 > 0 && poles.at_half_rate() > 0 && poles.c1 > poles.c0;
}

void check(const Sections& sections) {
  for (std::size_t index = 0; index < sections.size(); ++index) {
    const auto [b0, b1, b2, a1, a2] = sections[index];
    if (!std::isfinite(b0 + b1 + b2 + a1 + a2)) {
      fail(Fault::settings, "section {} of the filter is not finite ({}, {}, {}, 1, {}, {})", index, b0, b1,
           b2, a1, a2);
    }
    if (!is_stable(denominator(sections[index]))) {
      fail(Fault::settings,
           "section {} of the filter is unstable (a1={}, a2={}): keep its poles inside the unit circle, and "
           "corners away from 0 and half the rate",
           index, a1, a2);
    }
  }
}

void amplify(Section& section, double gain) {
  for (double* b : {&section.b0, &section.b1, &section.b2}) *b *= gain;
}

/// Where the roots lie, from 0 at DC to 1 at half the rate. Roots at both ends count as the middle.
double pitch(const Quadratic& polynomial) {
  const double at_dc = std::abs(polynomial.c0), sum = at_dc + std::abs(polynomial.at_half_rate());
  return sum > 0 ? at_dc / sum : 0.5;
}

/// Gives the lowest poles the lowest zeros, which splits a band-pass into a high-pass and a low-pass.
Sections paired_by_pitch(Sections sections) {
  Sections zeros = sections;
  std::ranges::stable_sort(zeros, {}, [](const Section& section) { return pitch(numerator(section)); });
  std::ranges::stable_sort(sections, {}, [](const Section& section) { return pitch(denominator(section)); });
  for (std::size_t index = 0; index < sections.size(); ++index) {
    sections[index] = {zeros[index].b0, zeros[index].b1, zeros[index].b2, sections[index].a1,
                       sections[index].a2};
  }
  return sections;
}

/// Rounding between two sections is as large as the peak gain before it, and grows by the peak gain after it.
/// So each place in turn goes to the section that keeps their product least. The gain up to each section
/// peaks at 1, and the last makes up the difference.
Sections arranged(const Sections& sections, const FrequencyGrid& grid) {
  struct Candidate {
    Section section;
    Power log_gain;
  };
  std::vector<Candidate> waiting;
  Power before = 0.0 * grid.ones(), after = before;
  for (const Section& section : sections) {
    // The floor keeps a zero that falls on the grid finite.
    const Power gain = grid.power(section);
    waiting.push_back({section, std::log(gain + 1e-300) / 2.0});
    after += waiting.back().log_gain;
  }
  Sections result;
  double taken_out = 0;
  while (!waiting.empty()) {
    std::vector<double> costs;
    for (const Candidate& next : waiting)
      costs.push_back((before + next.log_gain).max() + (after - next.log_gain).max());
    const auto best = waiting.begin() + (std::ranges::min_element(costs) - costs.begin());
    before += best->log_gain;
    after -= best->log_gain;
    const double log_peak = waiting.size() == 1 ? 0 : before.max();
    amplify(result.emplace_back(best->section), std::exp(taken_out - log_peak));
    taken_out = log_peak;
    waiting.erase(best);
  }
  return result;
}

/// The recurrence has the denominator q^2 + (low_rest - band_band) q + cross^2 - band_band * low_rest, which
/// leaves one coefficient free. The trapezoidal state-variable filter takes low_rest = c0 / 2.
StateVariable to_state_variable(const Section& section) {
  const Quadratic zeros = numerator(section), poles = denominator(section);
  StateVariable result;
  result.cross = static_cast<float>(std::sqrt(poles.c0 * poles.at_half_rate()) / 2);
  result.low_rest = static_cast<float>(poles.c0 / 2);
  result.band_band = static_cast<float>(result.low_rest - poles.c1);
  result.out_rest = static_cast<float>(zeros.c2);
  result.out_low = static_cast<float>(zeros.c0 / poles.c0);
  result.out_band = static_cast<float>(
      (zeros.c1 + zeros.c2 * result.band_band - zeros.c0 / poles.c0 * result.low_rest) / result.cross);
  return result;
}

struct Plan {
  std::vector<StateVariable> sections;
  RoundingError error;
};

Plan plan(const Sections& paired, const FrequencyGrid& grid) {
  const Sections exact = arranged(paired, grid);
  std::vector<StateVariable> rounded(exact.size());
  std::ranges::transform(exact, rounded.begin(), to_state_variable);
  return {rounded, estimate_rounding_error(exact, rounded, grid)};
}

}  // namespace

Cascade plan_cascade(const Sections& sections) {
  check(sections);
  const FrequencyGrid grid(sections);
  const Plan given = plan(sections, grid), repaired = plan(paired_by_pitch(sections), grid);
  const Plan& best = repaired.error.compensated < given.error.compensated ? repaired : given;
  if (!(best.error.compensated <= tolerance)) {
    fail(Fault::settings,
         "in float32 this filter would be off by about {:.0e} of the input's peak, and {:.0e} is the limit: "
         "lower "
         "the order, widen the band, or lower the rate first",
         best.error.compensated, tolerance);
  }
  return {best.sections, best.error.plain > tolerance};
}

int filtfilt_padding(const Sections& sections) {
  const auto first_order = std::min(std::ranges::count(sections, 0.0, &Section::b2),
                                    std::ranges::count(sections, 0.0, &Section::a2));
  return static_cast<int>(3 * (2 * std::ssize(sections) + 1 - first_order));
}

}  // namespace dsp
