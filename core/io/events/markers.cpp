#include "core/io/events/markers.h"

#include <fmt/format.h>

#include "core/base/text.h"

namespace dsp {

std::int64_t nearest_frame(double time_s, Rate rate) {
  return Rate().frames(std::nearbyint(time_s * rate.hz()));
}

std::string marker_fields(std::size_t characters) {
  return fmt::format("{},code:<i8,duration:<f8,text:<U{}", event_fields, characters);
}

bool append_marker(Events& events, const Marker& marker, std::size_t characters) {
  std::u32string points = code_points(marker.text);
  const bool fits = points.size() <= characters;
  points.resize(characters);
  events.records.push_back({marker.frame, marker.channel, marker.amplitude});
  for (const std::span<const std::byte> field :
       {std::as_bytes(std::span(&marker.code, 1)), std::as_bytes(std::span(&marker.duration_s, 1)),
        std::as_bytes(std::span(points))})
    events.more.insert(events.more.end(), field.begin(), field.end());
  return fits;
}

namespace {

/// With `pulse_rate`, the fields `onset` and `end` give a marker's frame and duration.
std::vector<Marker> unpack_markers(const Events& events, const EventLayout& layout,
                                   std::optional<Rate> pulse_rate) {
  const auto number_field = [&](std::string_view name) {
    const EventLayout::Field* field = layout.find(name);
    return field && field->shape.empty() ? field : nullptr;
  };
  const EventLayout::Field* code = number_field("code") ? number_field("code") : number_field("unit");
  const EventLayout::Field *duration = number_field("duration"), *text = layout.find("text");
  const EventLayout::Field *onset = layout.find("onset"), *end = layout.find("end");
  std::vector<std::byte> packed(events.packed_bytes());
  events.pack(packed);
  std::vector<Marker> markers;
  for (const Event& event : events.records) {
    const std::byte* record = &packed[markers.size() * layout.record_bytes];
    const auto whole = []<class Number>(Number number) {
      return std::is_integral_v<Number> ? static_cast<std::int64_t>(number)
                                        : std::int64_t{std::llround(number)};
    };
    markers.push_back({event.frame, event.channel, event.amplitude,
                       code ? code->type.visit(record + code->offset, whole) : event.channel,
                       duration ? duration->number_in(record) : 0,
                       text && text->is_text ? text->text_in(record) : ""});
    if (!pulse_rate || !onset || !end) continue;
    markers.back().frame = std::llround(onset->number_in(record));
    markers.back().duration_s = (end->number_in(record) - onset->number_in(record)) / pulse_rate->hz();
  }
  return markers;
}

}  // namespace

std::vector<Marker> markers_in(const Events& events, const EventLayout& layout) {
  return unpack_markers(events, layout, {});
}

std::vector<Marker> pulses_in(const Events& events, const EventLayout& layout, Rate rate) {
  return unpack_markers(events, layout, rate);
}

}  // namespace dsp
