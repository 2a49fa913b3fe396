// The .meta that lets SpikeGLX's readers open our int16, and the probe file that Kilosort wants with it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/signal/channel_table.h"

namespace dsp::spikeglx {

/// That of a Neuropixels probe if the sites lie on one, and else that of a card. Without `frames` it gives no
/// size, like SpikeGLX's own until the file is closed. Throws unless the kinds of channels are in SpikeGLX's
/// order, and those of a kind have one gain.
std::string header_text(const std::filesystem::path& data, const Signal& signal,
                        std::optional<std::int64_t> frames);

/// Kilosort's JSON of the usable electrodes. Empty unless they all have positions.
std::string kilosort_probe_text(const ChannelTable& table);

}  // namespace dsp::spikeglx
