// Writes the .meta with which SpikeGLX readers open our int16 files, and the probe file that Kilosort needs.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/io/metadata.h"

namespace dsp::spikeglx {

/// The text of a .meta: for a Neuropixels probe if the sites match one, and otherwise for an NI card. Without
/// `frames` it gives no file size, like SpikeGLX's own while recording. Throws unless the channel kinds are
/// in SpikeGLX's order and all channels of a kind share one gain. `first_frame` is the recording's frame at
/// which the file starts.
std::string header_text(const std::filesystem::path& data, const Signal& signal, const Metadata& metadata,
                        std::int64_t first_frame, std::optional<std::int64_t> frames);

/// Kilosort's JSON of the usable electrodes. Empty unless they all have positions.
std::string kilosort_probe_text(const ChannelTable& table);

}  // namespace dsp::spikeglx
