// Reads a Zarr array as samples, as times or as a property of channels.
#pragma once

#include "core/io/formats/spikeinterface/channel_properties.h"
#include "core/io/formats/zarr/array.h"
#include "core/io/layouts/stored_clock.h"

namespace dsp {

/// Throws unless the array is frames by channels of a sample format.
SampleFormat zarr_sample_format(const ZarrArray& array);
/// Absent chunks become gaps.
std::unique_ptr<Recording> open_zarr_samples(ZarrArray array, Signal signal, const OpenOptions& options,
                                             const Logger& logger);

// These are empty if there is no array in `folder`.
StoredClock<double> zarr_times(const std::filesystem::path& folder);
ChannelProperty zarr_property(const std::filesystem::path& folder);

}  // namespace dsp
