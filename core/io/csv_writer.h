// Events as lines of text: the frame, its time in seconds, and then each field that is a single number.
#pragma once

#include <vector>

#include "core/io/writer.h"

namespace dsp {

class CsvWriter final : public Writer {
 public:
  /// Warns of the fields that are arrays, which are left out.
  CsvWriter(const Destination& destination, const EventLayout& layout, Rate rate, const Notices& notices);

  /// The lines leave at once, for a reader that follows a live stream.
  void write(std::span<const std::byte> records) override;
  void close() override { file_.close(); }

 private:
  char* print(const std::byte* record, char* to) const;

  /// Those after the frame.
  std::vector<EventLayout::Field> columns_;
  std::size_t record_bytes_;
  Rate rate_;
  std::vector<char> text_;
  OutputFile file_;
};

}  // namespace dsp
