// Plays a signal that already lies in a device's memory, without a copy.
#pragma once

#include "core/engine/consumer.h"
#include "core/run/opened_source.h"

namespace dsp {

/// `samples` are whole frames of that format, on the context's device. Nobody may write them meanwhile.
OpenedSource open_device_samples(const Bytes& samples, const StreamFormat& format,
                                 const SourceContext& context);

}  // namespace dsp
