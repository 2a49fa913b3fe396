// Reads planar samples, stored channel after channel: across the whole file, or within each of its records.
#pragma once

#include "core/io/file/input_file.h"
#include "core/io/recording.h"

namespace dsp {

struct Records {
  std::uint64_t header_bytes = 0;
  std::int64_t count = 0;
  /// The size of one record, in bytes and in frames.
  std::uint64_t bytes = 0;
  std::int64_t frames = 0;
  /// Where in a record each channel starts.
  std::vector<std::uint64_t> starts;
};

/// The records must lie within the file.
std::unique_ptr<Recording> open_records(InputFile file, Signal signal, SampleFormat format, Records records);

/// Opens a file that holds each channel in one piece. Without `frames`, the length follows from the file's
/// size. Throws if the size does not fit, since every channel but the first would be misread.
std::unique_ptr<Recording> open_planar(InputFile file, Signal signal, SampleFormat format,
                                       std::uint64_t header_bytes, std::optional<std::uint64_t> frames = {});

}  // namespace dsp
