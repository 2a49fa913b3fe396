#include "core/design/band_transform.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numbers>
#include <string_view>

#include "core/error.h"

namespace dsp {
namespace {

void check_corner(std::string_view name, double hz, double rate_hz) {
  if (std::isnan(hz) || hz < 0) {
    fail(Fault::settings, "{}={} is not a frequency above 0 Hz (or 0, for none)", name, hz);
  }
  if (hz >= rate_hz / 2) {
    fail(Fault::settings, "{}={} is not below half the rate ({} Hz)", name, hz, rate_hz / 2);
  }
}

void check(const Band& band) {
  if (!std::isfinite(band.rate_hz) || band.rate_hz <= 0) {
    fail(Fault::settings, "rate={} is not a frequency above 0 Hz", band.rate_hz);
  }
  check_corner("highpass", band.highpass_hz, band.rate_hz);
  check_corner("lowpass", band.lowpass_hz, band.rate_hz);
  if (band.highpass_hz == 0 && band.lowpass_hz == 0) {
    fail(Fault::settings, "the filter has no corner: set highpass, lowpass or both");
  }
  if (band.lowpass_hz > 0 && band.highpass_hz >= band.lowpass_hz) {
    fail(Fault::settings, "highpass={} is not below lowpass={}", band.highpass_hz, band.lowpass_hz);
  }
}

double zeros_at_infinity(const Zpk& filter) {
  return static_cast<double>(filter.poles.size() - filter.zeros.size());
}

double response_at(const Zpk& filter, double s) {
  std::complex<double> response = filter.gain;
  for (const auto zero : filter.zeros) response *= s - zero;
  for (const auto pole : filter.poles) response /= s - pole;
  return response.real();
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

/// The corners are warped so that the bilinear transform puts them where they belong.
Zpk to_band(const Zpk& prototype, const Band& band) {
  const auto warp = [&](double hz) { return std::tan(std::numbers::pi * hz / band.rate_hz); };
  if (band.highpass_hz == 0) return to_lowpass(prototype, warp(band.lowpass_hz));
  if (band.lowpass_hz == 0) return to_highpass(prototype, warp(band.highpass_hz));
  return to_bandpass(prototype, warp(band.highpass_hz), warp(band.lowpass_hz));
}

/// s -> (z - 1) / (z + 1)
Zpk bilinear(const Zpk& filter) {
  Zpk mapped =
      map_roots(filter, response_at(filter, 1), [](auto root) { return Roots{(1.0 + root) / (1.0 - root)}; });
  mapped.zeros.resize(mapped.poles.size(), -1);
  return mapped;
}

}  // namespace

Zpk to_digital(const Zpk& prototype, const Band& band) {
  check(band);
  const Zpk digital = bilinear(to_band(prototype, band));
  if (!std::isnormal(digital.gain)) {
    fail(Fault::settings,
         "highpass={} and lowpass={} are too near each other, 0 or half the rate for order={}: lower the "
         "order",
         band.highpass_hz, band.lowpass_hz, prototype.poles.size());
  }
  return digital;
}

}  // namespace dsp
