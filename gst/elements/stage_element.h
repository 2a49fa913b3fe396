// Makes an element of each stage in the core's registry.
#pragma once

#include <gst/gst.h>

namespace dsp::gst {

bool register_stages(GstPlugin* plugin);

}  // namespace dsp::gst
