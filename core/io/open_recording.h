// Recognises the format of a recording and opens it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "core/io/recording.h"
#include "core/notices.h"

namespace dsp {

struct OpenOptions {
  /// Which stream of the location. It may be empty where there is only one.
  std::string stream_name;
  std::filesystem::path probe_file;

  // What a file does not say itself. Where it does, the file wins, with a warning.
  std::int32_t channels = 0;
  double rate_hz = 0;
  SampleFormat format = SampleFormat::s16;
  /// Microvolts per count.
  double gain = 1;
  /// The count that means 0; by default mid-range if unsigned.
  std::optional<double> zero;
  std::int64_t header_bytes = 0;
};

std::unique_ptr<Recording> open_recording(const std::filesystem::path& location, const OpenOptions& options,
                                          const Notices& notices);

}  // namespace dsp
