// Counts events by their list, code and text.
#include <fmt/format.h>

#include <map>

#include "core/io/events/markers.h"
#include "core/run/listing/sections.h"
#include "core/run/programs/programs.h"

namespace dsp::programs {
namespace {

/// What the events that are counted together have in common.
struct EventClass {
  /// Sorted spikes are counted by their unit alone, and epochs, which span all channels, by their code.
  std::optional<std::int32_t> channel;
  std::optional<std::int64_t> code;
  std::string text;

  auto operator<=>(const EventClass&) const = default;
};
using EventCounts = std::map<EventClass, std::size_t>;

EventCounts count_events(const RecordedEvents& recorded) {
  // Markers take several times the memory of spikes, so only this many are made at once.
  constexpr std::size_t slice = 4096;
  const EventLayout layout(recorded.kind.fields);
  const bool has_code = layout.find("code") != nullptr,
             is_sorted = !has_code && layout.find("unit") != nullptr,
             is_epoch = has_code && !layout.fields.back().shape.empty() && !layout.fields.back().is_text;
  const std::size_t more_bytes = layout.record_bytes - sizeof(Event), total = recorded.events.records.size();
  EventCounts counts;
  for (std::size_t first = 0; first < total; first += slice) {
    const auto records = std::span(recorded.events.records).subspan(first, std::min(slice, total - first));
    const auto more =
        std::span(recorded.events.more).subspan(first * more_bytes, records.size() * more_bytes);
    const Events part{.records = {records.begin(), records.end()}, .more = {more.begin(), more.end()}};
    for (Marker& marker : markers_in(part, layout)) {
      ++counts[{is_sorted || is_epoch ? std::nullopt : std::optional(marker.channel),
                has_code || is_sorted ? std::optional(marker.code) : std::nullopt, std::move(marker.text)}];
    }
  }
  return counts;
}

JsonList counts_as_json(const EventCounts& counts, const ChannelTable& lists) {
  JsonList rows;
  for (const auto& [kind, count] : counts) {
    rows.emplace_back(
        JsonObject{{"list", kind.channel ? JsonValue(lists.at(*kind.channel).name) : JsonValue()},
                   {"code", kind.code},
                   {"text", kind.text},
                   {"count", count}});
  }
  return rows;
}

std::string counts_as_text(const EventCounts& counts, const ChannelTable& lists) {
  constexpr std::size_t max_rows = 100;
  constexpr std::string_view row = "  {:<24}  {:>10}  {:>9}  {}\n";
  std::string text = counts.empty() ? "" : fmt::format(row, "list", "code", "count", "text");
  for (std::size_t shown = 0; const auto& [kind, count] : counts) {
    if (shown++ == max_rows)
      return text + fmt::format("  and {} more rows, which --json prints\n", counts.size() - max_rows);
    text += fmt::format(row, kind.channel ? printable(lists.at(*kind.channel).name) : "-",
                        kind.code ? std::to_string(*kind.code) : "-", count, printable(kind.text));
  }
  return text;
}

}  // namespace

Section events_section(const std::filesystem::path& path, const RecordedEvents& recorded) {
  const EventCounts counts = count_events(recorded);
  const std::size_t total = recorded.events.records.size();
  return {
      {{"path", path.string()}, {"count", total}, {"kinds", counts_as_json(counts, recorded.signal.table)}},
      fmt::format("{} events in {}\n{}", total, printable(path),
                  counts_as_text(counts, recorded.signal.table))};
}

}  // namespace dsp::programs
