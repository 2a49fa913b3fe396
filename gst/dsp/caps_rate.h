// Reads the sampling rate from caps, GStreamer's description of a stream's format.
#pragma once

#include "core/base/logger.h"
#include "core/signal/rate.h"
#include "gst/dsp/owned.h"

namespace dsp::gst {

/// The field `exact-rate` if it agrees with `rate`, and otherwise `rate`. Throws if the caps have no rate.
inline Rate rate_of(const GstStructure* caps, const Logger& logger) {
  int whole = 0, numerator = 0, denominator = 0;
  gst_structure_get_int(caps, "rate", &whole);
  const Rate rate(whole, 1);
  if (!gst_structure_has_field(caps, "exact-rate")) return rate;
  // An element such as audioresample changes `rate` and leaves a stale `exact-rate`.
  if (gst_structure_get_fraction(caps, "exact-rate", &numerator, &denominator) && numerator > 0 &&
      Rate(numerator, denominator).rounded() == whole) {
    return {numerator, denominator};
  }
  logger.warn(fmt::format("exact-rate={} is ignored, since it is not a fraction that rounds to rate={}",
                          own(gst_value_serialize(gst_structure_get_value(caps, "exact-rate"))).get(),
                          whole));
  return rate;
}

}  // namespace dsp::gst
