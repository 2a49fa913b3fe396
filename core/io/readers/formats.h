// The formats that can be read. A new one is a file with one such function, and an entry in `formats`.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "core/io/open_recording.h"

namespace dsp {

struct FoundStream {
  /// What `stream-name` picks it by; empty in a format that has only ever one.
  std::string name;
  std::function<std::unique_ptr<Recording>(const OpenOptions&, const Notices&)> open;
};

// Each returns the streams at a location, or none if that is not of its format.
std::vector<FoundStream> find_npy(const std::filesystem::path& location);
std::vector<FoundStream> find_spikeglx(const std::filesystem::path& location);
std::vector<FoundStream> find_headerless(const std::filesystem::path& location);

/// In the order in which they are tried. The last takes any file.
inline constexpr std::array formats{find_npy, find_spikeglx, find_headerless};

/// The signal of a file that says no more than its width and sample type: electrodes, scaled by the options.
Signal signal_from_options(const OpenOptions& options, std::int64_t channels, SampleFormat format);

}  // namespace dsp
