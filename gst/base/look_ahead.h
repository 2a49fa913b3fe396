// The look-ahead of the chain in which an element stands, and the limit that the user has set for it.
#pragma once

#include <gst/gst.h>

#include <optional>

namespace dsp::gst {

/// The sum over our other elements, along the way through this one where it is largest.
double look_ahead_around(GstElement* element);

/// The lowest `max-latency` of any dspcontext upstream or downstream.
std::optional<double> max_latency_for(GstElement* element);

}  // namespace dsp::gst
