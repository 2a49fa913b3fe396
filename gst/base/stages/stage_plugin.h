// Makes a GStreamer plugin of the stages of another project, which includes this as
// <gst/dsp/unstable/stage.h>. Its one source file ends like this:
//
//   dsp::Stage<Envelope> describe_envelope() { ... }
//   DSP_PLUGIN(emg, "Stages for electromyography", "1.0", "MIT/X11", "https://example.org",
//   describe_envelope)
#pragma once

#include <gst/gst.h>

#include "core/device/launch.h"
#include "core/device/transfers.h"
#include "core/engine/stage.h"
#include "core/stages/base/shared_options.h"
#include "core/stages/base/sliding_op.h"
#include "gst/dsp/build_id.h"

// These two options change the layout of what a plugin and the library pass to each other.
#ifdef DSP_CHECKED_KERNELS
#define DSP_BUILD_KERNELS " with checked kernels"
#else
#define DSP_BUILD_KERNELS ""
#endif
#ifdef _GLIBCXX_DEBUG
#define DSP_BUILD_CONTAINERS " with _GLIBCXX_DEBUG"
#else
#define DSP_BUILD_CONTAINERS ""
#endif
#define DSP_BUILD DSP_BUILD_ID DSP_BUILD_KERNELS DSP_BUILD_CONTAINERS

namespace dsp::gst {

/// Whether `build` is this library's DSP_BUILD. If not, it warns. Plugins of all versions call it before
/// anything else, so its signature must never change.
bool accepts_plugin(GstPlugin* plugin, const char* build);

/// Adds the stage to the registry, and its element to the plugin. If it cannot, it warns and returns false.
bool add_outside_stage(GstPlugin* plugin, StageInfo (*describe)());

template <auto... describe>
gboolean init_stage_plugin(GstPlugin* plugin) {
  return accepts_plugin(plugin, DSP_BUILD) &&
         (add_outside_stage(plugin, [] { return describe().info(); }) && ...);
}

}  // namespace dsp::gst

// GST_PLUGIN_DEFINE takes the name of the source package from this macro.
#ifndef PACKAGE
#define PACKAGE "unknown"
#endif

/// Defines the plugin libgstNAME.so. The first five are as in GST_PLUGIN_DEFINE, and the rest are the
/// functions that describe its stages.
#define DSP_PLUGIN(name, description, version, licence, origin, ...)         \
  GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, name, description, \
                    (dsp::gst::init_stage_plugin<__VA_ARGS__>), version, licence, PACKAGE, origin)
