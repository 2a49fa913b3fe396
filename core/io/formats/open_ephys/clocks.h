// The files in which Open Ephys keeps a sample number and a time for each frame of a stream, or for each
// event.
#pragma once

#include "core/io/file/json.h"
#include "core/io/layouts/stored_clock.h"

namespace dsp::open_ephys {

/// The samples of an entry in the list "continuous" of a recording's structure.oebin.
std::filesystem::path continuous_file(const std::filesystem::path& recording, const Json& stream);

// There are no values if the file is missing or damaged, or has another type.
StoredClock<std::int64_t> sample_numbers_in(const std::filesystem::path& folder);
/// Seconds on the clock to which the streams are synchronised, or -1 while a stream is not.
StoredClock<double> times_in(const std::filesystem::path& folder, const char* name = "timestamps.npy");

}  // namespace dsp::open_ephys
