// Reads SpikeInterface's metadata, which is the same in its binary folders and in Zarr.
#pragma once

#include "core/io/file/json.h"
#include "core/io/formats/spikeinterface/channel_properties.h"
#include "core/io/layouts/stored_clock.h"
#include "core/io/metadata.h"
#include "core/io/open_recording.h"

namespace dsp {

/// `folder` holds the recording. `probes` is a probeinterface document, or absent. If the properties have no
/// gains, those of `options` apply.
void describe_as_spikeinterface(const ChannelProperties& properties, const Json& probes,
                                const std::filesystem::path& folder, const OpenOptions& options,
                                SampleFormat format, Signal& signal, const Logger& logger);

/// `start_s` counts only if there are no `times`.
Metadata spikeinterface_metadata(const ChannelProperty& ids, const Json& is_filtered,
                                 std::optional<double> start_s, const StoredClock<double>& times);

/// The segments of `frames` stored frames. If there are `times`, their rate replaces the nominal one of
/// `signal`.
std::vector<StoredSegment> follow_time_vector(const StoredClock<double>& times, std::int64_t frames,
                                              const OpenOptions& options, Signal& signal,
                                              const Logger& logger);

}  // namespace dsp
