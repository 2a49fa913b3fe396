// Reads SpikeInterface's metadata, which is the same in its binary folders and in Zarr.
#pragma once

#include "core/io/file/json.h"
#include "core/io/formats/spikeinterface/channel_properties.h"
#include "core/io/open_recording.h"

namespace dsp {

/// `probes` is a probeinterface document, or absent. If the properties have no gains, those of `options`
/// apply.
void describe_as_spikeinterface(const ChannelProperties& properties, const Json& probes,
                                const std::string& label, const OpenOptions& options, SampleFormat format,
                                Signal& signal, const Logger& logger);

}  // namespace dsp
