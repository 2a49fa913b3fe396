#include "core/design/filter/fractional_delay.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/base/error.h"
#include "core/base/limits.h"

namespace dsp {
namespace {

using std::numbers::pi;

/// The Kaiser window's beta by Kaiser's formulas (scipy.signal.kaiser_atten and kaiser_beta), for a
/// transition band from 0.4 to 0.6 of the rate. The attenuation is capped at 150 dB, beyond what float32
/// resolves, so further taps widen the pass band instead.
double kaiser_beta(int taps) {
  const double decibels = std::min(7.95 + 2.285 * (2 * pi * 0.2) * taps, 150.0);
  if (decibels > 50) return 0.1102 * (decibels - 8.7);
  const double excess = std::max(decibels - 21, 0.0);
  return 0.5842 * std::pow(excess, 0.4) + 0.07886 * excess;
}

}  // namespace

std::vector<double> fractional_delay(int taps, double delay_frames) {
  if (taps < 2 || taps > limits::fir_taps || taps % 2 != 0) {
    fail(ErrorCode::settings, "taps={} is not an even number from 2 to {}", taps, limits::fir_taps);
  }
  if (std::isnan(delay_frames) || delay_frames < 0 || delay_frames > 1) {
    fail(ErrorCode::settings, "a delay of {} frames is not between 0 and 1", delay_frames);
  }
  const int half = taps / 2;
  const double beta = kaiser_beta(taps);
  // |sin(pi * offset)| is the same for all taps. Computing it from the distance to the nearest integer delay
  // makes it exactly 0 for an integer delay.
  const double sine = std::sin(pi * std::min(delay_frames, 1 - delay_frames));
  std::vector<double> weights(taps);
  for (int tap = 0; tap < taps; ++tap) {
    const double offset = tap - half + delay_frames, across = offset / half;
    const double sinc = offset == 0 ? 1 : ((tap - half) % 2 == 0 ? sine : -sine) / (pi * offset);
    weights[tap] = sinc * std::cyl_bessel_i(0.0, beta * std::sqrt(1 - across * across));
  }
  const double sum = std::reduce(weights.begin(), weights.end());
  for (double& weight : weights) weight /= sum;
  return weights;
}

}  // namespace dsp
