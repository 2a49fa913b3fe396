// The options that choose a device. dspcontext, gst-dsp-sort and the Python package share them.
#pragma once

#include "core/device/backends.h"
#include "core/engine/option_table.h"
#include "core/signal/losses.h"

namespace dsp {

struct DeviceSettings : DeviceChoice {
  int stream = 0;
  bool is_strict = false;
  double bridge_s = usual_bridge_s;
};

OptionTable<DeviceSettings> device_options();

}  // namespace dsp
