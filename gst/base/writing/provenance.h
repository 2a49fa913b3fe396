// Records what made a file: gst-dsp's version, and the pipeline with every property of every element.
#pragma once

#include <gst/gst.h>

#include <string>

namespace dsp::gst {

/// Returns a JSON object that describes the pipeline of `element`, including a line that gst-launch-1.0 can
/// run again. Do not call it on a streaming thread, which holds locks that reading some properties needs.
std::string describe_provenance(GstElement* element);

}  // namespace dsp::gst
