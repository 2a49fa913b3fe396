// Samples that lie channel after channel: through the whole file, or within each of its records.
#pragma once

#include "core/io/file/input_file.h"
#include "core/io/recording.h"

namespace dsp {

struct Records {
  std::uint64_t header_bytes = 0;
  std::int64_t count = 0;
  /// Of one record.
  std::uint64_t bytes = 0;
  std::int64_t frames = 0;
  /// Where in a record each channel starts.
  std::vector<std::uint64_t> starts;
};

/// The records must lie within the file.
std::unique_ptr<Recording> open_records(InputFile file, Signal signal, SampleFormat format, Records records);

/// Channels of `frames` each, or of what the file's size makes them. Throws if the size does not fit, since
/// every channel but the first would then be misread.
std::unique_ptr<Recording> open_planar(InputFile file, Signal signal, SampleFormat format,
                                       std::uint64_t header_bytes, std::optional<std::uint64_t> frames = {});

}  // namespace dsp
