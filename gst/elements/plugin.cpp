#include "gst/base/element.h"
#include "gst/base/stages/stage_element.h"
#include "gst/elements/device_provider.h"

static gboolean register_features(GstPlugin* plugin) {
  return dsp::gst::register_stages(plugin) && dsp::gst::register_elements(plugin) &&
         dsp::gst::register_device_provider(plugin);
}

// GST_PLUGIN_DEFINE takes the name of the source package from this macro.
#define PACKAGE "gst-dsp"

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, dsp,
                  "Multichannel signal processing on CPU SIMD, CUDA, HIP and Vulkan", register_features,
                  DSP_VERSION, "MIT/X11", PACKAGE, "Unknown package origin")
