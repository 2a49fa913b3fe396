// Gives each job its folder in DIR.
#pragma once

#include "gst/batch/streams.h"

namespace dsp::batch {

/// A name for each target. One that has a folder already keeps it. The others get names that are free, and
/// that tell them apart by the folders in which their recordings lie.
std::vector<std::string> folder_names(const std::filesystem::path& out, const std::vector<Target>& targets);

}  // namespace dsp::batch
