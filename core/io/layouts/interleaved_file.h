// Reads uncompressed interleaved frames from a file, which is how most formats store their samples.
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
  /// How the header disagrees with the data's size, if it does, for the warning: "its .meta gives no size".
  std::string disagreement;
  /// Set if the data ends before the file does.
  std::optional<std::uint64_t> data_bytes;
  /// Set for signed integers of 5 to 8 bytes, which no sample format holds. `format` must then be float64.
  std::size_t wide_integer_bytes = 0;

  [[nodiscard]] std::size_t frame_bytes() const {
    return signal.channels() * (wide_integer_bytes > 0 ? wide_integer_bytes : traits(format).bytes);
  }
};

/// Opens the whole frames that the file holds. Warns once if the last frame is cut short or the header
/// disagrees.
std::unique_ptr<Recording> open_interleaved(InputFile file, Interleaving layout, const Logger& logger);

/// A recording for a header whose data file is missing. It warns, can be described, and throws when read.
std::unique_ptr<Recording> describe_absent(const std::filesystem::path& data, Signal signal,
                                           SampleFormat format, std::int64_t claimed_frames,
                                           const Logger& logger);

}  // namespace dsp
