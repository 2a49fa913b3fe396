// The streams of an XDF file, which LabRecorder writes: a row of chunks, each with a header, some samples, or
// a measurement of one stream's clock.
#pragma once

#include <functional>
#include <map>

#include "core/base/logger.h"
#include "core/io/file/npy_header.h"
#include "core/signal/channel_table.h"

namespace dsp::xdf {

/// A chunk's content after its stream's number.
struct SampleChunk {
  std::uint64_t position, bytes;
};

/// What to add to a time on a stream's clock to get that on the recorder's.
struct ClockOffset {
  double time_s, offset_s;
  /// Where the file has it.
  std::uint64_t position;
};

struct StreamContents {
  [[nodiscard]] bool holds_text() const { return format == "string"; }
  /// Nothing for text, and for an unknown format.
  [[nodiscard]] std::optional<NpyType> number_type() const;
  [[nodiscard]] bool is_signal() const { return number_type() && nominal_hz > 0 && nominal_hz < 1e9; }

  std::string name, format;
  /// 0 for markers.
  double nominal_hz = 0;
  ChannelTable table;
  /// Whether the header lists other channels than it has, so that `table` is a plain one.
  bool has_wrong_list = false;
  std::vector<SampleChunk> chunks;
  std::vector<ClockOffset> offsets;
  /// Such as "EEG" or "Markers".
  std::string type;
};

struct Contents {
  explicit Contents(const InputFile& file);

  /// A stream's name, with its number if another has the same.
  [[nodiscard]] std::string name_of(std::uint32_t number) const;
  void warn_if_cut(const InputFile& file, const Logger& logger) const;

  /// By their numbers.
  std::map<std::uint32_t, StreamContents> streams;
  /// The bytes that belong to no whole chunk.
  std::uint64_t lost_bytes = 0;
};

/// Removes the first of a frame's texts. Nothing if it is cut short.
std::optional<std::string_view> take_text(std::string_view& values);

/// Calls `visit` for each frame of a chunk, with its time if it has one.
void for_each_frame(const InputFile& file, const StreamContents& stream, SampleChunk chunk,
                    const std::function<void(std::optional<double> time_s, std::string_view values)>& visit);

}  // namespace dsp::xdf
