// mtscomp: a .cbin of zlib chunks, and their index in the .ch of the same name.
#pragma once

#include "core/io/open_recording.h"

namespace dsp {

/// The index knows no gains: they are those of `signal` if a SpikeGLX header gave one, and else the options'.
std::unique_ptr<Recording> open_mtscomp(const std::filesystem::path& data, std::optional<Signal> signal,
                                        const OpenOptions& options, const Logger& logger);

}  // namespace dsp
