#include "core/design/filter/iir_design.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numbers>

#include "core/base/error.h"

namespace dsp {
namespace {

double zeros_at_infinity(const Zpk& filter) {
  return static_cast<double>(filter.poles.size() - filter.zeros.size());
}

/// Replaces each root by those that `images` gives for it.
Zpk map_roots(const Zpk& filter, double gain, auto images) {
  Zpk mapped{.gain = gain};
  for (const auto zero : filter.zeros) std::ranges::copy(images(zero), std::back_inserter(mapped.zeros));
  for (const auto pole : filter.poles) std::ranges::copy(images(pole), std::back_inserter(mapped.poles));
  return mapped;
}

/// s -> s / corner
Zpk to_lowpass(const Zpk& filter, double corner) {
  const double gain = filter.gain * std::pow(corner, zeros_at_infinity(filter));
  return map_roots(filter, gain, [&](auto root) { return Roots{root * corner}; });
}

/// s -> corner / s
Zpk to_highpass(const Zpk& filter, double corner) {
  Zpk mapped = map_roots(filter, response_at(filter, 0), [&](auto root) { return Roots{corner / root}; });
  mapped.zeros.resize(mapped.poles.size(), 0);
  return mapped;
}

/// s -> (s^2 + lower * upper) / (s * (upper - lower))
Zpk to_bandpass(const Zpk& filter, double lower, double upper) {
  const Zpk widened = to_lowpass(filter, upper - lower);
  Zpk mapped = map_roots(widened, widened.gain, [&](auto root) {
    const auto spread = std::sqrt(root * root - 4 * lower * upper);
    return Roots{(root + spread) / 2.0, (root - spread) / 2.0};
  });
  mapped.zeros.resize(filter.zeros.size() + filter.poles.size(), 0);
  return mapped;
}

/// Transforms the low-pass prototype to the band. The corners are prewarped, so that the bilinear transform
/// maps them to the requested frequencies.
Zpk to_band(const Zpk& prototype, const Band& band) {
  const auto warp = [&](double hz) { return std::tan(std::numbers::pi * hz / band.rate_hz); };
  if (band.lower_hz == 0) return to_lowpass(prototype, warp(band.upper_hz));
  if (band.upper_hz == 0) return to_highpass(prototype, warp(band.lower_hz));
  return to_bandpass(band.is_stop ? to_highpass(prototype, 1) : prototype, warp(band.lower_hz),
                     warp(band.upper_hz));
}

/// s -> (z - 1) / (z + 1)
Zpk bilinear(const Zpk& filter) {
  Zpk mapped =
      map_roots(filter, response_at(filter, 1), [](auto root) { return Roots{(1.0 + root) / (1.0 - root)}; });
  mapped.zeros.resize(mapped.poles.size(), -1);
  return mapped;
}

}  // namespace

Sections iirfilter(const Prototype& prototype, const Band& band) {
  const Zpk analog = analog_lowpass(prototype);
  band.check();
  const Zpk digital = bilinear(to_band(analog, band));
  if (!std::isnormal(digital.gain)) {
    fail(ErrorCode::settings,
         "{} is too narrow, or too near 0 or half the rate, for order={}: lower the order", band.describe(),
         prototype.order);
  }
  return to_sections(digital);
}

Section iirnotch(double hz, double quality, double rate_hz) {
  check_frequency("notch", hz, rate_hz);
  if (!(hz < quality * rate_hz / 2))
    fail(ErrorCode::settings, "q={} makes the notch at {} Hz wider than half the rate; raise it", quality,
         hz);
  const double angle = 2 * std::numbers::pi * hz / rate_hz, gain = 1 / (1 + std::tan(angle / quality / 2));
  const double middle = -2 * gain * std::cos(angle);
  return {gain, middle, gain, middle, 2 * gain - 1};
}

}  // namespace dsp
