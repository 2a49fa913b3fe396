// What `backend=auto` does: it takes the first GPU that opens and can be trusted, or else the CPU.
#pragma once

#include <functional>

#include "core/base/logger.h"
#include "core/device/backends.h"

namespace dsp {

/// Opens the chosen device. `automatic` is the back end that GST_DSP_BACKEND names, or else the first device
/// of `backend_table` that `open_trusted` gives. The logger is told why each GPU before it was passed over.
std::shared_ptr<Device> choose_device(const DeviceChoice& choice, const Logger& logger);

/// Throws if the device has failed a check. One of an unknown kind gets the short check, unless it has passed
/// before.
std::shared_ptr<Device> open_trusted(const DeviceInfo& info,
                                     const std::function<std::shared_ptr<Device>()>& open,
                                     const Logger& logger);

/// The device that `automatic` would try first, leaving out those that have failed before. None is opened.
DeviceInfo expected_device();

}  // namespace dsp
