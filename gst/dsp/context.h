// The C++ side of GstDspContext.
#pragma once

#include "core/device/pool.h"
#include "core/device/stream.h"
#include "gst/dsp/gstdspcontext.h"
#include "gst/dsp/owned.h"

namespace dsp::gst {

Owned<GstDspContext> new_context(std::shared_ptr<Device> device, int stream = 0);

/// Valid as long as the context.
Stream& stream_of(GstDspContext* context);
Pool& pool_of(GstDspContext* context);

/// Wraps `context` in a GstContext. Unless it is persistent, elements drop it when they go to the NULL state.
Owned<GstContext> share(GstDspContext* context, bool is_persistent);

}  // namespace dsp::gst
