#include "core/design/filter/fir_design.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/design/filter/fourier.h"

namespace dsp {
namespace {

int odd_within_limit(double taps, const Band& band) {
  if (taps >= limits::fir_taps) {
    fail(ErrorCode::settings,
         "{} needs {:.0f} taps, and the limit is {}; set taps, lower the rate first, or use dspiir",
         band.describe(), taps, limits::fir_taps);
  }
  return static_cast<int>(taps) | 1;
}

}  // namespace

std::vector<double> firwin(int taps, const Band& band, const TaperShape& shape) {
  band.check();
  if (taps % 2 == 0 && (band.is_stop || band.upper_hz == 0)) {
    fail(ErrorCode::settings, "taps={} is even, and so cannot pass half the rate as {} must; make it odd",
         taps, band.describe());
  }
  // As fractions of the Nyquist frequency.
  const double lower = 2 * band.lower_hz / band.rate_hz,
               upper = band.upper_hz > 0 ? 2 * band.upper_hz / band.rate_hz : 1;
  const double unit_gain_at = band.is_stop || lower == 0 ? 0 : upper == 1 ? 1 : (lower + upper) / 2;

  const auto angle_of = [&](int tap) { return std::numbers::pi * (tap - (taps - 1) / 2.0); };
  const std::vector<double> window = shape.symmetric(taps);
  std::vector<double> weights = window;
  for (int tap = 0; tap < taps; ++tap) {
    const double angle = angle_of(tap);
    const auto lowpass = [&](double corner) {
      return angle == 0 ? corner : std::sin(corner * angle) / angle;
    };
    const double inside = lowpass(upper) - lowpass(lower);
    weights[tap] *= band.is_stop ? lowpass(1) - inside : inside;
  }
  if (!band.is_stop && lower > 0) {
    // Subtracting a multiple of the window changes the response only near 0 Hz, where the window's own is.
    const double leak =
        std::reduce(weights.begin(), weights.end()) / std::reduce(window.begin(), window.end());
    for (int tap = 0; tap < taps; ++tap) weights[tap] -= leak * window[tap];
  }
  double gain = 0;
  for (int tap = 0; tap < taps; ++tap) gain += weights[tap] * std::cos(unit_gain_at * angle_of(tap));
  if (!(std::abs(gain) > 1e-12))
    fail(ErrorCode::settings, "taps={} are too few for {}", taps, band.describe());
  for (double& weight : weights) weight /= gain;
  return weights;
}

int suitable_taps(const Band& band) {
  band.check();
  double width_hz =
      band.lower_hz > 0 && band.upper_hz > 0 ? (band.upper_hz - band.lower_hz) / 2 : band.rate_hz;
  for (const double corner : {band.lower_hz, band.upper_hz}) {
    if (corner > 0)
      width_hz = std::min({width_hz, std::max(corner / 4, 2.0), corner, band.rate_hz / 2 - corner});
  }
  return odd_within_limit(std::round(3.3 * band.rate_hz / width_hz), band);
}

int butterworth_length(const Band& band, int order) {
  band.check();
  const double corner_hz = band.lower_hz > 0 ? band.lower_hz : band.upper_hz;
  const double time_constant_s =
      1 / (2 * std::numbers::pi * corner_hz * std::sin(std::numbers::pi / (2 * order)));
  return odd_within_limit(std::max(std::round(2 * 8 * time_constant_s * band.rate_hz), 255.0), band);
}

std::vector<double> butterworth_taps(int taps, const Band& band, int order) {
  band.check();
  if (taps % 2 == 0)
    fail(ErrorCode::settings, "taps={} is even, and has no centre for butterworth={}; make it odd", taps,
         order);
  const std::size_t size = std::bit_ceil(std::max<std::size_t>(4 * taps, 32768));
  Complexes gains;
  for (std::size_t bin = 0; bin < size; ++bin) {
    const double hz =
        band.rate_hz * static_cast<double>(std::min(bin, size - bin)) / static_cast<double>(size);
    const auto falling = [&](double ratio) { return 1 / std::sqrt(1 + std::pow(ratio, 2 * order)); };
    gains.emplace_back((band.lower_hz > 0 ? falling(band.lower_hz / hz) : 1) *
                       (band.upper_hz > 0 ? falling(hz / band.upper_hz) : 1));
  }
  const double at_dc = gains[0].real();
  const Complexes response = fourier_transform(std::move(gains), size);
  std::vector<double> weights;
  for (int lag = -taps / 2; lag <= taps / 2; ++lag)
    weights.push_back(response[std::abs(lag)].real() / static_cast<double>(size));
  // Truncating the impulse response changes the DC gain. Restore it, so that an electrode's offset does not
  // leak through a high-pass.
  const double leak = (std::reduce(weights.begin(), weights.end()) - at_dc) / taps;
  for (double& weight : weights) weight -= leak;
  return weights;
}

std::vector<double> minimum_phase(const std::vector<double>& taps) {
  // The cepstrum decays slowly, so the transform is far longer than the filter.
  const std::size_t size = std::min(std::bit_ceil(200 * (taps.size() - 1)), std::size_t{1} << 22);
  const auto scale = static_cast<double>(size);
  Complexes values = fourier_transform({taps.begin(), taps.end()}, size);
  for (std::complex<double>& value : values) value = std::log(std::abs(value) + 1e-15);
  // The logarithm is real and even, so a forward transform inverts it. Folding the cepstrum makes it causal.
  values = fourier_transform(std::move(values), size);
  for (std::size_t index = 0; index < size; ++index)
    values[index] = values[index].real() / scale * (index == 0 ? 1 : index < size / 2 ? 2 : 0);
  values = fourier_transform(std::move(values), size);
  for (std::complex<double>& value : values) value = std::conj(std::exp(value));
  values = fourier_transform(std::move(values), size);
  std::vector<double> result(taps.size());
  for (std::size_t index = 0; index < result.size(); ++index) result[index] = values[index].real() / scale;
  return result;
}

std::vector<double> gaussian_taps(double sigma_s, double rate_hz) {
  const double sigma = sigma_s * rate_hz, radius = std::floor(4 * sigma + 0.5);
  if (2 * radius + 1 > limits::fir_taps) {
    fail(ErrorCode::settings, "gaussian={} needs {:.0f} taps, and the limit is {}; lower the rate first",
         sigma_s, 2 * radius + 1, limits::fir_taps);
  }
  std::vector<double> weights(static_cast<std::size_t>(2 * radius + 1));
  for (double offset = -radius; double& weight : weights)
    weight = std::exp(-0.5 * std::pow(offset++ / sigma, 2));
  const double sum = std::reduce(weights.begin(), weights.end());
  for (double& weight : weights) weight /= sum;
  return weights;
}

}  // namespace dsp
