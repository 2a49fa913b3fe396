#include "core/design/filter/cascade.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <valarray>

#include "core/base/error.h"
#include "core/design/filter/freq_response.h"
#include "core/design/filter/rounding_error.h"

namespace dsp {
namespace {

constexpr double promised_error = 1e-5;

double single(double value) { return static_cast<float>(value); }

bool is_stable(const Quadratic& poles) {
  return poles.c0 > 0 && poles.at_half_rate() > 0 && poles.damping() > 0;
}

void check(const Sections& sections) {
  for (std::size_t index = 0; index < sections.size(); ++index) {
    const auto [b0, b1, b2, a1, a2] = sections[index];
    if (!std::isfinite(b0 + b1 + b2 + a1 + a2)) {
      fail(ErrorCode::settings, "section {} of the filter is not finite ({}, {}, {}, 1, {}, {})", index, b0,
           b1, b2, a1, a2);
    }
    if (!is_stable(denominator(sections[index]))) {
      fail(ErrorCode::settings,
           "section {} of the filter is unstable (a1={}, a2={}): keep its poles inside the unit circle, and "
           "corners away from 0 and half the rate",
           index, a1, a2);
    }
  }
}

void amplify(Section& section, double gain) {
  for (double* b : {&section.b0, &section.b1, &section.b2}) *b *= gain;
}

/// A measure of the roots' frequency, from 0 at DC to 1 at half the rate. One root at each end gives 0.5.
double pitch(const Quadratic& polynomial) {
  const double at_dc = std::abs(polynomial.c0), sum = at_dc + std::abs(polynomial.at_half_rate());
  return sum > 0 ? at_dc / sum : 0.5;
}

/// Pairs poles with zeros in order of frequency, which splits a band-pass into high-pass and low-pass
/// sections.
Sections paired_by_pitch(Sections sections) {
  Sections zeros = sections;
  std::ranges::sort(zeros, {}, [](const Section& section) { return pitch(numerator(section)); });
  std::ranges::sort(sections, {}, [](const Section& section) { return pitch(denominator(section)); });
  for (std::size_t index = 0; index < sections.size(); ++index) {
    sections[index] = {zeros[index].b0, zeros[index].b1, zeros[index].b2, sections[index].a1,
                       sections[index].a2};
  }
  return sections;
}

using LogGain = std::valarray<double>;

/// Orders the sections to minimise rounding noise. The noise added between two sections is proportional to
/// the peak gain of the sections before, and is amplified by the peak gain of those after. Each position is
/// filled greedily with the section that minimises the product of the two gains.
std::vector<std::size_t> best_order(const std::vector<LogGain>& gains, const FrequencyGrid& grid) {
  LogGain before = 0.0 * grid.ones(), after = before;
  std::vector<std::size_t> order;
  for (const LogGain& gain : gains) {
    order.push_back(order.size());
    after += gain;
  }
  for (auto place = order.begin(); place != order.end(); ++place) {
    const auto best = std::ranges::min_element(place, order.end(), {}, [&](std::size_t next) {
      return (before + gains[next]).max() + (after - gains[next]).max();
    });
    std::rotate(place, best, best + 1);
    before += gains[*place];
    after -= gains[*place];
  }
  return order;
}

/// Which zeros go with which poles, and the order in which the sections run.
struct Arrangement {
  bool is_paired_by_pitch = false;
  std::vector<std::size_t> order;
};

/// Pairs, orders and scales the sections, choosing an order if `arrangement` has none. The cumulative gain
/// after each section is scaled to peak at 1, except that the last section restores the overall gain.
Sections arranged(Sections sections, Arrangement& arrangement, const FrequencyGrid& grid) {
  if (arrangement.is_paired_by_pitch) sections = paired_by_pitch(sections);
  std::vector<LogGain> gains;
  for (const Section& section : sections) gains.push_back(grid.log_gain(section));
  if (arrangement.order.empty()) arrangement.order = best_order(gains, grid);

  Sections result;
  LogGain before = 0.0 * grid.ones();
  double taken_out = 0;
  for (const std::size_t index : arrangement.order) {
    before += gains[index];
    const double log_peak = result.size() + 1 == sections.size() ? 0 : before.max();
    amplify(result.emplace_back(sections[index]), std::exp(taken_out - log_peak));
    taken_out = log_peak;
  }
  return result;
}

/// Computes the float32 coefficients that set a section's poles.
///
/// The recurrence of cascade.h has the poles 1 - c1 / 2 +- sqrt(skew^2 - cross^2), with
/// low_rest = c1 / 2 - skew and band_band = -c1 / 2 - skew. The trapezoidal state-variable filter has
/// skew = damping / 2. Rounding `cross` would detune a sharp resonance, so `cross` is rounded first, and the
/// skew is chosen to cancel that error.
StateVariable place_poles(const Quadratic& poles) {
  const double cross = std::sqrt(poles.c0 * poles.at_half_rate()) / 2;
  StateVariable section{.cross = single(cross)};
  if (section.cross < cross) section.cross = std::nextafter(static_cast<float>(cross), HUGE_VALF);
  const double skew =
      std::sqrt(std::pow(poles.damping() / 2, 2) + (section.cross - cross) * (section.cross + cross));
  section.low_rest = single(poles.c1 / 2 - skew);
  section.band_band = single(section.low_rest - poles.c1);
  return section;
}

/// Converts a section to state-variable form. Any section is a weighted sum of the low-pass, band-pass and
/// high-pass that have its poles. Applying the same weights to the rounded poles preserves the gains at DC,
/// at the resonance and at half the rate.
StateVariable to_state_variable(const Section& exact) {
  const Quadratic zeros = numerator(exact), poles = denominator(exact);
  StateVariable section = place_poles(poles);
  const Quadratic rounded = denominator(section);
  const double low = zeros.c0 / poles.c0 * rounded.c0,
               band = zeros.damping() / poles.damping() * rounded.damping();
  const double high = zeros.at_half_rate() / poles.at_half_rate() * rounded.at_half_rate();
  const double out_rest = (low + 2 * band + high) / 4, out_low = zeros.c0 / poles.c0;
  section.out_rest = single(out_rest);
  section.out_low = single(out_low);
  section.out_band =
      single((low + band + out_rest * section.band_band - out_low * section.low_rest) / section.cross);
  return section;
}

/// Converts a section to Chamberlin's form. Unless it is the first, its b0 and b2 are taken to be 1.
StateVariable to_chamberlin(const Section& exact, bool is_first) {
  const Quadratic zeros = numerator(exact), poles = denominator(exact);
  const double cross = single(std::sqrt(poles.c0)), damping = single(poles.damping() / cross + cross);
  const double by_high = is_first ? single(zeros.c2) : 1, by_low = single(zeros.c0 / poles.c0);
  const double by_band = is_first ? single(zeros.damping() / cross) : 0;
  return {.band_band = -cross * damping,
          .cross = cross,
          .out_rest = by_high,
          .out_band = by_band - by_high * damping + by_low * cross,
          .out_low = by_low};
}

/// The cascade in Chamberlin's form, if that uses at most half of the tolerance.
std::optional<Cascade> cheap_cascade(Sections exact, const FrequencyGrid& grid) {
  // Even a squared field in tesla must stay far from the ends of float32's range between the sections.
  constexpr double max_rescaling = 1e6;
  if (exact.empty() || exact.size() > max_chamberlin_sections) return {};
  const auto lopsided = std::ranges::find_if(exact, [](const Section& section) {
    return !(std::abs(section.b0 - section.b2) < 1e-12 * std::abs(section.b0));
  });
  if (lopsided != exact.end()) std::rotate(exact.begin(), lopsided, lopsided + 1);
  double moved = 1;
  for (std::size_t index = exact.size(); index-- > 1;) {
    moved *= exact[index].b0;
    if (!(std::abs(moved) > 1 / max_rescaling && std::abs(moved) < max_rescaling)) return {};
    amplify(exact[index], 1 / exact[index].b0);
  }
  amplify(exact.front(), moved);

  Cascade cascade{.form = SectionForm::chamberlin};
  for (const Section& section : exact) {
    cascade.sections.push_back(to_chamberlin(section, cascade.sections.empty()));
    if (!is_stable(denominator(cascade.sections.back()))) return {};
  }
  if (!(estimate_rounding_error(exact, cascade, grid).plain <= promised_error / 2)) return {};
  return cascade;
}

struct Plan {
  Sections exact;
  std::vector<StateVariable> sections;
  RoundingError error;
  Arrangement arrangement;

  [[nodiscard]] Cascade cascade() const {
    return {sections, error.plain > promised_error ? SectionForm::compensated : SectionForm::trapezoidal,
            error.compensated > promised_error / 2};
  }
};

Plan plan(const Sections& sections, Arrangement arrangement, const FrequencyGrid& grid) {
  const Sections exact = arranged(sections, arrangement, grid);
  std::vector<StateVariable> rounded(exact.size());
  std::ranges::transform(exact, rounded.begin(), to_state_variable);
  return {exact, rounded, estimate_rounding_error(exact, {rounded}, grid), arrangement};
}

}  // namespace

std::array<float, 6> coefficients_of(const StateVariable& section, SectionForm form) {
  auto [first, cross, low_rest, by_rest, by_band, by_low] = section;
  if (form == SectionForm::chamberlin) {
    first = cross != 0 ? -section.band_band / cross : 0;
    by_band += by_rest * first - by_low * cross;
  }
  std::array<float, 6> coefficients{};
  std::ranges::transform(std::array{first, cross, low_rest, by_rest, by_band, by_low}, coefficients.begin(),
                         single);
  return coefficients;
}

Cascade plan_cascade(const Sections& sections) {
  check(sections);
  const FrequencyGrid grid(sections);
  const auto error_of = [](const Plan& one) { return one.error.compensated; };
  const std::array plans{plan(sections, {true}, grid), plan(sections, {false}, grid)};
  for (const Plan& one : plans) {
    if (auto cheap = cheap_cascade(one.exact, grid)) return *std::move(cheap);
  }
  Plan best = std::ranges::min(plans[1], plans[0], {}, error_of);
  if (best.cascade().is_ill_conditioned) {
    // Try the reverse order too. The sections at the two edges of a wide band-stop look alike by peak gain,
    // but only those at one edge carry the input's DC offset.
    Arrangement reversed = best.arrangement;
    std::ranges::reverse(reversed.order);
    best = std::ranges::min(best, plan(sections, reversed, grid), {}, error_of);
  }
  if (!(best.error.compensated <= promised_error)) {
    fail(ErrorCode::settings,
         "in float32 this filter would be off by about {:.2e} of the input's peak, and {:.0e} is the limit: "
         "lower the order, widen the band (or narrow a wide band-stop), or lower the rate first",
         best.error.compensated, promised_error);
  }
  return best.cascade();
}

int filtfilt_padding(const Sections& sections) {
  const auto first_order = std::min(std::ranges::count(sections, 0.0, &Section::b2),
                                    std::ranges::count(sections, 0.0, &Section::a2));
  return static_cast<int>(3 * (2 * std::ssize(sections) + 1 - first_order));
}

}  // namespace dsp
