// Puts channels side by side that are stored apart, as in a file for each.
#pragma once

#include <functional>

#include "core/io/recording.h"

namespace dsp {

struct Columns {
  ChannelTable table;
  /// Fills the bytes with interleaved frames of these channels, from a frame on. Any number of threads call
  /// it at once. It should keep no file open, since there may be more files than a process can hold.
  std::function<void(std::int64_t first_frame, std::span<std::byte>)> read;
};

std::unique_ptr<Recording> join_columns(Rate rate, SampleFormat format, std::int64_t frames,
                                        std::vector<Columns> columns);

}  // namespace dsp
