#include "core/io/events/marker_lists.h"

#include <ranges>

#include "core/base/error.h"
#include "core/base/text.h"

namespace dsp {

std::optional<std::int64_t> whole_code(double number) {
  if (number != std::floor(number) || std::abs(number) > 0x1p53) return {};
  return static_cast<std::int64_t>(number);
}

void check_event_count(const std::string& label, std::uint64_t count, std::uint64_t record_bytes) {
  if (count > limits::held_bytes / record_bytes)
    fail(ErrorCode::format, "{} has {} events of {} bytes each, which is beyond the limit of {} GiB", label,
         count, record_bytes, limits::held_bytes >> 30);
}

std::int32_t MarkerLists::channel_of(const std::string& name, bool usable) {
  const auto [entry, is_new] = channels_.emplace(name, table_.size());
  if (is_new) table_.push_back({.name = utf8(code_points(name)), .usable = usable});
  check_channel_count(std::ssize(table_));
  return entry->second;
}

void MarkerLists::number_texts() {
  std::int64_t greatest = 0;
  for (const bool usable : {true, false}) {
    auto some = markers | std::views::filter(
                              [&](const Marker& marker) { return table_[marker.channel].usable == usable; });
    std::map<std::string_view, std::int64_t> codes;
    for (Marker& marker : some) {
      if (marker.code == no_code)
        marker.code = parse_number<std::int64_t>(trimmed(marker.text)).value_or(no_code);
      if (marker.code == no_code) codes[marker.text];
      // A code this large is an identifier or a mask of bits, and leaves no room above it.
      if (marker.code < INT64_MAX / 2) greatest = std::max(greatest, marker.code);
    }
    if (usable && first_text_code) greatest = *first_text_code - 1;
    for (auto& [text, code] : codes) code = ++greatest;
    for (Marker& marker : some) {
      if (marker.code == no_code) marker.code = codes[marker.text];
    }
  }
}

RecordedEvents MarkerLists::pack(const std::string& label, const Logger& logger) && {
  if (table_.empty()) channel_of("events");
  number_texts();
  std::size_t characters = 1;
  for (const Marker& marker : markers) characters = std::max(characters, code_points(marker.text).size());
  characters = std::min(characters, max_marker_characters);
  RecordedEvents recorded{{{}, std::move(table_)}, {marker_fields(characters)}};
  check_event_count(label, markers.size(), EventLayout(recorded.kind.fields).record_bytes);
  std::size_t cut = 0;
  for (const Marker& marker : markers) cut += append_marker(recorded.events, marker, characters) ? 0 : 1;
  if (cut > 0)
    logger.warn_of_loss(
        fmt::format("{}: {} texts are cut to the limit of {} characters", label, cut, characters));
  return recorded;
}

}  // namespace dsp
