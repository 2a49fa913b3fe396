// Records what made a file: gst-dsp's version, the pipeline with every property of every element, and the
// files that it reads.
#pragma once

#include <gst/gst.h>

#include <filesystem>
#include <string>
#include <vector>

namespace dsp::gst {

struct Provenance {
  /// A line that gst-launch-1.0 can run again.
  std::string pipeline;
  /// A JSON object with that line and all properties.
  std::string json;
};

/// Describes the pipeline of `element`. Do not call it on a streaming thread, which holds locks that reading
/// some properties needs.
Provenance describe_provenance(GstElement* element);

/// The files that the elements upstream of `sink` read: recordings, and those that their properties name. The
/// recording whose frames it gets comes first. Any thread may ask, once they have started.
std::vector<std::filesystem::path> inputs_at(GstElement* sink);

}  // namespace dsp::gst
