// Reads mtscomp: a .cbin file of zlib chunks, indexed by the .ch file of the same name.
#pragma once

#include "core/io/open_recording.h"

namespace dsp {

/// The .ch file holds no gains. They come from `signal` if a SpikeGLX header gave one, and otherwise from
/// `options`.
std::unique_ptr<Recording> open_mtscomp(const std::filesystem::path& data, std::optional<Signal> signal,
                                        const OpenOptions& options, const Logger& logger);

}  // namespace dsp
