// The way from `gst_dsp_insert_marker` to the element, which is in the plugin.
#pragma once

#include <gst/gst.h>

#include "core/io/live/marker_source.h"

namespace dsp::gst {

/// Any thread may call it. It throws if it refuses the marker.
using MarkerInserter = std::function<void(const LiveMarker&)>;

void set_marker_inserter(GstElement* element, MarkerInserter inserter);

}  // namespace dsp::gst
