// The streams of an XDF file, which LabRecorder writes: a row of chunks, each with a header, some samples, or
// a measurement of one stream's clock.
#pragma once

#include <functional>
#include <map>

#include "core/io/file/input_file.h"
#include "core/signal/channel_table.h"

namespace dsp::xdf {

/// A chunk's content after its stream's number.
struct SampleChunk {
  std::uint64_t position, bytes;
};

/// What to add to a time on a stream's clock to get that on the recorder's.
struct ClockOffset {
  double time_s, offset_s;
};

struct StreamContents {
  std::string name, format;
  /// 0 for markers.
  double nominal_hz = 0;
  ChannelTable table;
  /// Whether the header lists other channels than it has, so that `table` is a plain one.
  bool has_wrong_list = false;
  std::vector<SampleChunk> chunks;
  std::vector<ClockOffset> offsets;
};

struct Contents {
  explicit Contents(const InputFile& file);

  /// By their numbers.
  std::map<std::uint32_t, StreamContents> streams;
  /// The bytes at the end that are no whole chunk.
  std::uint64_t lost_bytes = 0;
};

/// Calls `visit` for each frame of a chunk, with its time if it has one. `frame_bytes` is the size of its
/// values.
void for_each_frame(const InputFile& file, SampleChunk chunk, std::size_t frame_bytes,
                    const std::function<void(std::optional<double> time_s, std::string_view values)>& visit);

}  // namespace dsp::xdf
