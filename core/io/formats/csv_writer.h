// Writes events as CSV: the frame, its time in seconds, and then each field that is a single number.
#pragma once

#include <vector>

#include "core/io/writer.h"

namespace dsp {

class CsvWriter final : public Writer {
 public:
  /// Warns of the fields that are arrays, which are left out.
  CsvWriter(const Destination& destination, const EventLayout& layout, Rate rate, const Logger& logger);

  void close() override { file_.close(); }

 private:
  /// Writes the lines without buffering, so that another program can follow a live stream.
  void write_rows(std::span<const std::byte> records) override;
  char* print(const std::byte* record, char* to) const;

  /// The fields after the frame.
  std::vector<EventLayout::Field> columns_;
  Rate rate_;
  std::vector<char> text_;
  OutputFile file_;
};

}  // namespace dsp
