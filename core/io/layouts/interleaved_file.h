// Plain frames in a file, one after the other: the body of most formats.
#pragma once

#include <memory>
#include <optional>

#include "core/base/logger.h"
#include "core/io/file/input_file.h"
#include "core/io/recording.h"

namespace dsp {

struct Interleaving {
  Signal signal;
  SampleFormat format = SampleFormat::s16;
  std::uint64_t header_bytes = 0;
  /// What a header claims, where that differs from the data's size, as in "its .meta gives no size".
  std::string disagreement;
  /// Where the data ends before the file does.
  std::optional<std::uint64_t> data_bytes;
};

/// The whole frames that are there, with one warning if the last is cut or the header disagrees.
std::unique_ptr<Recording> open_interleaved(InputFile file, Interleaving layout, const Logger& logger);

/// What a header says of a data file that is not there, with a warning. Reading it fails.
std::unique_ptr<Recording> describe_absent(const std::filesystem::path& data, Signal signal,
                                           SampleFormat format, std::int64_t claimed_frames,
                                           const Logger& logger);

}  // namespace dsp
