// Writes events as CSV: the frame, its time in seconds, and then each field that is a single number or
// text. After a change of rate, a last column leads back to the source.
//
// Text is UTF-8, and always in quotes. The file has no byte order mark, since Python's csv module would take
// that for a part of the first heading.
#pragma once

#include <vector>

#include "core/io/writer.h"

namespace dsp {

/// What the column `source_frame` needs. It is left out without a rate.
struct SourceFrames {
  std::optional<Rate> rate;
  /// The recording's frame that the events call 0.
  std::int64_t first_frame = 0;
};

class CsvWriter final : public Writer {
 public:
  /// Fields that are arrays are left out, with a warning if the user has asked for them.
  CsvWriter(const Destination& destination, const EventLayout& layout, Rate rate, const Logger& logger,
            SourceFrames source = {});

  void close() override { file_.close(); }

 private:
  /// Writes the lines without buffering, so that another program can follow a live stream.
  void write_rows(std::span<const std::byte> records) override;
  /// Adds a line to `text_`.
  void print(const std::byte* record);

  /// The fields after the frame.
  std::vector<EventLayout::Field> columns_;
  Rate rate_;
  SourceFrames source_;
  std::string text_;
  OutputFile file_;
};

}  // namespace dsp
