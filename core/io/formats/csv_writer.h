// Writes events as CSV: the frame, its time in seconds, and then each field that is a single number. After
// a change of rate, a last column leads back to the source.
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
  /// Warns of the fields that are arrays, which are left out.
  CsvWriter(const Destination& destination, const EventLayout& layout, Rate rate, const Logger& logger,
            SourceFrames source = {});

  void close() override { file_.close(); }

 private:
  /// Writes the lines without buffering, so that another program can follow a live stream.
  void write_rows(std::span<const std::byte> records) override;
  char* print(const std::byte* record, char* to) const;

  /// The fields after the frame.
  std::vector<EventLayout::Field> columns_;
  Rate rate_;
  SourceFrames source_;
  std::vector<char> text_;
  OutputFile file_;
};

}  // namespace dsp
