// What SpikeInterface keeps beside the samples, in its binary folders and in Zarr alike.
#pragma once

#include "core/io/file/json.h"
#include "core/io/formats/spikeinterface/channel_properties.h"
#include "core/io/open_recording.h"

namespace dsp {

/// `probes` is a document of probeinterface, or absent. Without gains in the properties, the options' hold.
void describe_as_spikeinterface(const ChannelProperties& properties, const Json& probes,
                                const std::string& label, const OpenOptions& options, SampleFormat format,
                                Signal& signal, const Logger& logger);

}  // namespace dsp
