// Gives a signal file that we wrote what only its sidecar holds: its first frame, its gaps and its metadata.
#pragma once

#include <filesystem>

#include "core/base/logger.h"
#include "core/io/recording.h"

namespace dsp {

/// `stored` has the frames of `data` one after another. It is returned as it is, unless its reader took its
/// signal from a sidecar. Warns if the file was cut short.
std::unique_ptr<Recording> as_written(std::unique_ptr<Recording> stored, const std::filesystem::path& data,
                                      const Logger& logger);

}  // namespace dsp
