// Says what made a file: our version, and the pipeline with every property of every element.
#pragma once

#include <gst/gst.h>

#include <string>

namespace dsp::gst {

/// A JSON object for the pipeline that holds `element`, with a line that gst-launch-1.0 can run again. Not on
/// a streaming thread, which holds locks that some properties take.
std::string describe_provenance(GstElement* element);

}  // namespace dsp::gst
