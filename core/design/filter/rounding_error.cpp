#include "core/design/filter/rounding_error.h"

#include <algorithm>
#include <cmath>

namespace dsp {
namespace {

/// The largest relative error of one rounding.
constexpr double roundoff = 0x1p-24;
/// The crest factor: the peak of the accumulated rounding errors, divided by the root of the sum of their
/// squared bounds. It is fitted to simulations of a forward and a backward pass, with full-scale steps.
constexpr double crest = 1.5;
/// The extra weight of an offset over a step. An offset stays at its peak indefinitely, so its rounding
/// errors have many more chances to add up.
constexpr double offset_weight = 1.5;
/// Crest factors for an offset that passes from section to section, as in a band-stop, and is rounded at full
/// size in each. Most of that error is white noise, but some varies as slowly as the states, and is amplified
/// by the peak gain of the later sections. These factors are fitted to simulations too.
constexpr double passed_white_crest = 6, passed_slow_crest = 0.35;

double square(double value) { return value * value; }

/// The transfer functions of the recurrence in cascade.h, in q = z - 1. Each is stored as its numerator; the
/// common denominator is `poles`.
struct Transfers {
  explicit Transfers(const StateVariable& section) {
    const double p = section.band_band, c = section.cross, r = section.low_rest;
    const double out_rest = section.out_rest, out_band = section.out_band, out_low = section.out_low;
    poles = denominator(section);
    to_rest = {1, -p, 0};
    to_band = {0, c, 0};
    to_low = {0, r, poles.c0};
    to_output = {out_rest, out_band * c + out_low * r - out_rest * p, out_low * poles.c0};
    from_band = {0, out_band, out_band * r + (out_low - out_rest) * c};
    from_low = {0, out_low - out_rest, (out_rest - out_low) * p - out_band * c};
  }

  Quadratic poles;
  Quadratic to_rest, to_band, to_low, to_output;  ///< From the input.
  Quadratic from_band, from_low;                  ///< From an error in a state to the output.
};

/// The squared peak of a filter's output, for a broadband input of peak 1. It reaches the filter's peak gain
/// if the pass band is wide, and stays below that if it is narrow.
double level(const FrequencyGrid& grid, const Power& filter) {
  return std::min(filter.max(), filter[0] + square(grid.step(filter)) + grid.white(filter));
}

/// |H_rounded - H_exact|^2 at each frequency.
Power coefficient_error(const Sections& exact, std::span<const StateVariable> rounded,
                        const FrequencyGrid& grid) {
  const std::vector<Transfers> transfers(rounded.begin(), rounded.end());
  Power error = grid.ones();
  for (std::size_t point = 0; point < error.size(); ++point) {
    const std::complex<double> q = grid.points()[point];
    const auto ratio = [&](const Quadratic& a, const Quadratic& b) {
      return a(q) * std::conj(b(q)) / std::norm(b(q));
    };
    std::complex<double> wanted = 1, got = 1;
    for (std::size_t index = 0; index < exact.size(); ++index) {
      wanted *= ratio(numerator(exact[index]), denominator(exact[index]));
      got *= ratio(transfers[index].to_output, transfers[index].poles);
    }
    error[point] = std::norm(got - wanted);
  }
  return error;
}

}  // namespace

RoundingError estimate_rounding_error(const Sections& exact, const Cascade& rounded,
                                      const FrequencyGrid& grid) {
  std::vector<Power> after(exact.size(), grid.ones());
  for (std::size_t index = exact.size(); index-- > 1;)
    after[index - 1] = after[index] * grid.power(exact[index]);

  Power before = grid.ones();
  double noise = 0, state_noise = 0, stall = 0, passed_offset = 0;
  for (std::size_t index = 0; index < exact.size(); ++index) {
    const StateVariable& section = rounded.sections[index];
    const Transfers transfers(section);
    const Power poles = grid.power(transfers.poles), inward = before / poles, outward = after[index] / poles;
    const auto size_of = [&](const Quadratic& path) {
      const Power filter = inward * grid.power(path);
      return std::max(level(grid, filter), offset_weight * filter[0]);
    };
    const auto gain_of = [&](const Quadratic& path) { return grid.white(outward * grid.power(path)); };
    const double rest = size_of(transfers.to_rest), band = size_of(transfers.to_band),
                 low = size_of(transfers.to_low);
    const double band_step = square(section.band_band) * band + square(section.cross) * rest;
    const double low_step = square(section.cross) * band + square(section.low_rest) * rest;
    const double output =
        square(section.out_rest) * rest + square(section.out_band) * band + square(section.out_low) * low;

    noise += (rest + low) * gain_of(transfers.to_output) + band_step * gain_of(transfers.from_band) +
             low_step * gain_of(transfers.from_low) + output * grid.white(after[index]);
    // An error in Chamberlin's `high` acts as one in `rest` does.
    if (rounded.form == SectionForm::chamberlin) noise += size_of({1, 0, 0}) * gain_of(transfers.to_output);
    state_noise += band * gain_of(transfers.from_band) + low * gain_of(transfers.from_low);
    // Increments that round to 0, or the same way for long, add up at the peak gain rather than at random.
    stall += std::sqrt(low * (outward * grid.power(transfers.from_low)).max());
    before *= grid.power(exact[index]);
    passed_offset += before[0] * (square(passed_white_crest) * grid.white(after[index]) +
                                  square(passed_slow_crest) * after[index].max());
  }

  const double coefficients = level(grid, coefficient_error(exact, rounded.sections, grid));
  const double peak = std::sqrt(std::max(1.0, level(grid, before)));
  // In the simulations, a filter that passes DC, and so a step at full height, accumulates twice the noise.
  noise *= 1 + before[0] / square(peak);
  const auto total = [&](double power) {
    return std::sqrt(coefficients + square(roundoff) * (square(crest) * power + passed_offset));
  };
  return {.plain = (total(noise + state_noise) + roundoff * stall) / peak,
          .compensated = total(noise) / peak};
}

}  // namespace dsp
