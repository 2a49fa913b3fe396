#include "core/design/filter/analytic.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "core/base/error.h"
#include "core/design/filter/iir_design.h"

namespace dsp {
namespace {

constexpr double max_analytic_taps = 16384;
/// Least-squares weights, relative to 1 in the band and in its negative-frequency image. A lower weight
/// outside the band gives more accurate phases, but lets more noise in.
constexpr double outside_weight = 1e-2, transition_weight = 1e-3;

/// Solves T x = right by Levinson recursion, where T is the Hermitian Toeplitz matrix whose first column is
/// `column`: scipy.linalg.solve_toeplitz.
Complexes solve_toeplitz(const Complexes& column, const Complexes& right) {
  Complexes predictor{1}, solution{right[0] / column[0]};
  double error = column[0].real();
  for (std::size_t size = 1; size < right.size(); ++size) {
    std::complex<double> overshoot = 0, misfit = right[size];
    for (std::size_t i = 0; i < size; ++i) {
      overshoot += column[size - i] * predictor[i];
      misfit -= column[size - i] * solution[i];
    }
    const std::complex<double> reflection = overshoot / error;
    predictor.emplace_back();
    const Complexes old = predictor;
    for (std::size_t i = 0; i <= size; ++i) predictor[i] -= reflection * std::conj(old[size - i]);
    error *= 1 - std::norm(reflection);
    solution.emplace_back();
    for (std::size_t i = 0; i <= size; ++i) solution[i] += misfit / error * std::conj(predictor[size - i]);
  }
  return solution;
}

/// The frequencies of the fit, evenly spaced over one period of the FIR filter's response. `gains` is the
/// response of the IIR filter and the look-ahead at each.
struct FitGrid {
  FitGrid(const AnalyticFilter& filter, double rate_hz, std::size_t size) {
    for (std::size_t bin = 0; bin < size; ++bin) {
      const double cycles = std::remainder(static_cast<double>(bin) / static_cast<double>(size), 1) /
                            static_cast<double>(filter.spacing);
      const std::complex<double> delay = std::polar(1.0, -2 * std::numbers::pi * cycles);
      std::complex<double> gain =
          std::polar(1.0, 2 * std::numbers::pi * cycles * static_cast<double>(filter.ahead));
      for (const Section& s : filter.first)
        gain *= (s.b0 + delay * (s.b1 + delay * s.b2)) / (1.0 + delay * (s.a1 + delay * s.a2));
      hz.push_back(cycles * rate_hz);
      gains.push_back(gain);
    }
  }

  std::vector<double> hz;
  Complexes gains;
};

Complexes fit_taps(const FitGrid& grid, const Band& band, double transition_hz, std::size_t taps) {
  Complexes power, target;
  for (std::size_t bin = 0; bin < grid.hz.size(); ++bin) {
    const auto beyond = [&](double hz) {
      return std::max({band.lower_hz - hz, hz - band.upper_hz, 0.0}) / transition_hz;
    };
    const double away = beyond(grid.hz[bin]);
    const double weight = beyond(std::abs(grid.hz[bin])) == 0 ? 1
                          : away < 1                          ? transition_weight
                                                              : outside_weight;
    power.emplace_back(weight * std::norm(grid.gains[bin]));
    target.push_back(away < 1 ? weight * (1 + std::cos(std::numbers::pi * away)) * grid.gains[bin] : 0);
  }
  const auto to_lags = [&](const Complexes& conjugates) {
    Complexes lags = fourier_transform(conjugates, conjugates.size());
    lags.resize(taps);
    for (auto& lag : lags) lag = std::conj(lag);
    return lags;
  };
  Complexes column = to_lags(power);
  // Regularisation: the IIR filter's gain at DC is 0, so nothing else would bound the FIR filter's gain
  // there.
  column[0] *= 1 + 1e-7;
  return solve_toeplitz(column, to_lags(target));
}

void measure_errors(const FitGrid& grid, const Band& band, AnalyticFilter& filter) {
  const std::size_t size = grid.hz.size();
  const Complexes response = fourier_transform(filter.taps, size);
  for (std::size_t bin = 1; bin < size; ++bin) {
    if (grid.hz[bin] < band.lower_hz || grid.hz[bin] > band.upper_hz) continue;
    const std::complex<double> gain = response[bin] * grid.gains[bin] / 2.0;
    const double image = std::abs(response[size - bin] * grid.gains[size - bin]) / 2;
    const double angle = std::abs(std::arg(gain)) + std::asin(std::min(image / std::abs(gain), 1.0));
    filter.envelope_error = std::max(filter.envelope_error, std::abs(std::abs(gain) - 1) + image);
    filter.phase_error_degrees = std::max(filter.phase_error_degrees, angle * 180 / std::numbers::pi);
  }
}

}  // namespace

AnalyticFilter analytic_filter(const Band& band, std::optional<double> latency_s) {
  if (band.lower_hz == 0 || band.upper_hz == 0)
    fail(ErrorCode::settings, "an envelope or a phase belongs to a band: set both highpass and lowpass");
  band.check();
  const double transition_hz =
      std::min({band.lower_hz, (band.upper_hz - band.lower_hz) / 2, band.rate_hz / 2 - band.upper_hz});
  const double memory_s = 1.5 / transition_hz,
               spacing = std::max(std::floor(band.rate_hz / (6 * band.upper_hz)), 1.0);
  const double ahead = std::round(latency_s.value_or(memory_s) * band.rate_hz);
  const double taps = std::floor((ahead + memory_s * band.rate_hz) / spacing) + 1;
  if (taps > max_analytic_taps || taps * spacing > 0x1p31) {
    fail(ErrorCode::settings,
         "{} with latency={:.3g} needs {:.0f} taps, and the limit is {}; lower the latency, or keep the "
         "corners further from 0, each other and half the rate",
         band.describe(), ahead / band.rate_hz, taps, max_analytic_taps);
  }

  AnalyticFilter filter{
      .first = iirfilter({.order = 2}, {.lower_hz = band.lower_hz / 2, .rate_hz = band.rate_hz}),
      .ahead = static_cast<std::size_t>(ahead),
      .spacing = static_cast<std::size_t>(spacing)};
  if (spacing > 1) {
    const Sections lowpass =
        iirfilter({.order = 6}, {.upper_hz = 1.5 * band.upper_hz, .rate_hz = band.rate_hz});
    filter.first.insert(filter.first.end(), lowpass.begin(), lowpass.end());
  }
  const FitGrid grid(filter, band.rate_hz, std::bit_ceil(16 * static_cast<std::size_t>(taps)));
  filter.taps = fit_taps(grid, band, transition_hz, static_cast<std::size_t>(taps));
  measure_errors(grid, band, filter);
  return filter;
}

}  // namespace dsp
