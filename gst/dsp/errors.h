// Turns exceptions into GErrors, where C++ returns to C.
#pragma once

#include "gst/dsp/owned.h"

namespace dsp::gst {

/// The exception that is being handled, as a GError in one of GStreamer's domains.
Owned<GError> current_error() noexcept;

/// Returns the result of `work`. If that throws, sets `error` and returns null.
template <class Work>
auto or_error(GError** error, const Work& work) noexcept -> decltype(work()) {
  try {
    return work();
  } catch (...) {
    g_propagate_error(error, current_error().release());
    return {};
  }
}

}  // namespace dsp::gst
