#include "gst/elements/base/element.h"

// GST_PLUGIN_DEFINE takes the name of the source package from this macro.
#define PACKAGE "gst-dsp"

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, dsp,
                  "Multichannel signal processing on CPU SIMD, CUDA and Vulkan", dsp::gst::register_elements,
                  DSP_VERSION, "MIT/X11", PACKAGE, "Unknown package origin")
