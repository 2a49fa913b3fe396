#include "core/io/formats/csv_writer.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cstring>

#include "core/signal/events.h"
#include "core/signal/sorted_units.h"

namespace dsp {
namespace {

/// Room for any number, the time included.
constexpr std::size_t longest_number = 48;
constexpr std::size_t batch_bytes = std::size_t{256} << 10;
/// Nanoseconds, like GStreamer's clock.
constexpr int time_decimals = 9;

std::vector<EventLayout::Field> columns_of(const EventLayout& layout, const Logger& logger) {
  // Every sorted spike has these, though nobody has asked for them.
  const EventLayout sorted(fmt::format("{},{}", event_fields, sorted_spike_fields));
  const auto comes_with_sorting = [&](const EventLayout::Field& field) {
    const EventLayout::Field* usual = sorted.find(field.name);
    return layout.find("unit") && usual && usual->offset == field.offset && usual->shape == field.shape;
  };
  std::vector<EventLayout::Field> columns;
  for (const EventLayout::Field& field : std::span(layout.fields).subspan(1)) {
    if (field.shape.empty() || field.is_text) {
      columns.push_back(field);
    } else if (!comes_with_sorting(field)) {
      logger.warn_of_loss(
          fmt::format("the array {} has no column in CSV; write .npy to keep it", field.name));
    }
  }
  return columns;
}

/// A spreadsheet would take some beginnings for a formula, even in quotes, so those get an apostrophe. So
/// does an apostrophe, which lets a reader take the first one off every text.
void append_text_cell(std::string_view text, std::string& line) {
  line += text.find_first_of("=+-@'\t\r") == 0 ? "\"'" : "\"";
  for (const char letter : text) line.append(letter == '"' ? 2 : 1, letter);
  line += "\",";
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
}

void CsvWriter::write_rows(std::span<const std::byte> records) {
  while (!records.empty()) {
    text_.clear();
    for (; !records.empty() && text_.size() < batch_bytes; records = records.subspan(row_bytes()))
      print(records.data());
    file_.append(std::as_bytes(std::span(text_)));
  }
}

void CsvWriter::print(const std::byte* record) {
  std::array<char, longest_number> digits{};
  const auto put = [&](auto number, auto... style) {
    text_.append(digits.data(), std::to_chars(digits.data(), &digits.back(), number, style...).ptr) += ',';
  };
  std::int64_t frame = 0;
  std::memcpy(&frame, record, sizeof frame);
  put(frame);
  put(rate_.seconds(frame), std::chars_format::fixed, time_decimals);
  for (const EventLayout::Field& column : columns_) {
    if (column.is_text) {
      append_text_cell(column.text_in(record), text_);
    } else {
      column.type.visit(record + column.offset, put);
    }
  }
  if (source_.rate) put(source_.rate->frames(rate_.seconds(source_.first_frame + frame)));
  text_.back() = '\n';
}

}  // namespace dsp
