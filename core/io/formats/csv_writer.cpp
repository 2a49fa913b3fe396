#include "core/io/formats/csv_writer.h"

#include <fmt/format.h>

#include <charconv>
#include <cstring>

namespace dsp {
namespace {

/// Room for any number, the time included, and its separator.
constexpr std::size_t longest_number = 48;
constexpr std::size_t batch_bytes = std::size_t{256} << 10;
/// Nanoseconds, like GStreamer's clock.
constexpr int time_decimals = 9;

std::vector<EventLayout::Field> columns_of(const EventLayout& layout, const Logger& logger) {
  std::vector<EventLayout::Field> columns;
  for (const EventLayout::Field& field : std::span(layout.fields).subspan(1)) {
    if (field.shape.empty()) {
      columns.push_back(field);
    } else {
      logger.warn_of_loss(
          fmt::format("the array {} has no column in CSV; write .npy to keep it", field.name));
    }
  }
  return columns;
}

}  // namespace

CsvWriter::CsvWriter(const Destination& destination, const EventLayout& layout, Rate rate,
                     const Logger& logger, SourceFrames source)
    : Writer(layout.record_bytes),
      columns_(columns_of(layout, logger)),
      rate_(rate),
      source_(source),
      file_(destination) {
  std::string header = "frame,time";
  for (const EventLayout::Field& column : columns_) header += "," + column.name;
  header += source_.rate ? ",source_frame\n" : "\n";
  file_.append(std::as_bytes(std::span(header)));
  text_.resize(batch_bytes + (columns_.size() + 3) * longest_number);
}

void CsvWriter::write_rows(std::span<const std::byte> records) {
  while (!records.empty()) {
    char* end = text_.data();
    for (; !records.empty() && end < &text_[batch_bytes]; records = records.subspan(row_bytes())) {
      end = print(records.data(), end);
    }
    file_.append(std::as_bytes(std::span(text_.data(), end)));
  }
}

char* CsvWriter::print(const std::byte* record, char* to) const {
  const auto put = [&to](auto number, auto... style) {
    to = std::to_chars(to, to + longest_number - 1, number, style...).ptr;
    *to++ = ',';
  };
  std::int64_t frame = 0;
  std::memcpy(&frame, record, sizeof frame);
  put(frame);
  put(rate_.seconds(frame), std::chars_format::fixed, time_decimals);
  for (const EventLayout::Field& column : columns_) column.type.visit(record + column.offset, put);
  if (source_.rate) put(source_.rate->frames(rate_.seconds(source_.first_frame + frame)));
  to[-1] = '\n';
  return to;
}

}  // namespace dsp
