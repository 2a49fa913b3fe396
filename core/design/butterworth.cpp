#include "core/design/butterworth.h"

#include <numbers>

#include "core/design/band_transform.h"
#include "core/error.h"
#include "core/limits.h"

namespace dsp {
namespace {

/// The poles lie evenly on the left half of the unit circle.
Zpk prototype(int order) {
  Zpk filter;
  for (int step = 1 - order; step < order; step += 2) {
    filter.poles.push_back(-std::polar(1.0, std::numbers::pi * step / (2 * order)));
  }
  return filter;
}

}  // namespace

Sections butterworth(int order, double highpass_hz, double lowpass_hz, double rate_hz) {
  if (order < 1 || order > limits::iir_order) {
    fail(Fault::settings, "order={} is outside the limit of 1 to {}", order, limits::iir_order);
  }
  return to_sections(to_digital(prototype(order), {highpass_hz, lowpass_hz, rate_hz}));
}

}  // namespace dsp
