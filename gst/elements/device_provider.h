// Lists the devices of all back ends to a GstDeviceMonitor.
#pragma once

#include <gst/gst.h>

namespace dsp::gst {

gboolean register_device_provider(GstPlugin* plugin);

}  // namespace dsp::gst
