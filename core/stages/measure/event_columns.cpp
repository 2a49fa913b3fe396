#include "core/stages/measure/event_columns.h"

#include <algorithm>

#include "core/base/error.h"

namespace dsp {

Choices count_by_choices() {
  return {"BinBy",
          {{CountBy::channel, "channel", "One count for each channel"},
           {CountBy::unit, "unit", "One count for each unit, as labelled by dspsort or dspmatch"}}};
}

EventColumns::EventColumns(const OpContext& context, CountBy by)
    : input_(context.input.table), units_(context.events.units) {
  const EventLayout layout(context.events.fields);
  more_bytes_ = layout.record_bytes - sizeof(Event);
  if (by == CountBy::unit) {
    const EventLayout::Field* unit = layout.find("unit");
    if (!unit || !unit->shape.empty() || unit->type.kind == 'f') {
      fail(ErrorCode::settings,
           "the events have no unit, but only {}; label them with dspsort or dspmatch, or count by=channel",
           context.events.fields);
    }
    unit_ = *unit;
    unit_->offset -= sizeof(Event);
    // A sorter has no units until it has learned. The op is then made anew, before any events come.
    const std::size_t units = std::max<std::size_t>(units_, 1);
    check_channel_count(static_cast<std::int64_t>(units));
    while (table_.size() < units)
      table_.push_back({.name = fmt::format("unit{}", table_.size()), .resolution = 1});
    return;
  }
  const bool has_only_words = std::ranges::all_of(
      input_, [](const Channel& channel) { return channel.kind == ChannelKind::digital; });
  for (const Channel& channel : input_) {
    const bool is_word = channel.kind == ChannelKind::digital;
    columns_.push_back(is_word && !has_only_words ? std::nullopt : std::optional(table_.size()));
    if (!columns_.back()) continue;
    table_.push_back({.name = channel.name,
                      .kind = is_word ? ChannelKind::analog : channel.kind,
                      .position = channel.position,
                      .group = channel.group,
                      .usable = channel.usable,
                      .resolution = 1});
  }
}

std::optional<std::int32_t> EventColumns::channel_of(std::size_t column) const {
  const auto found = std::ranges::find(columns_, std::optional(column));
  if (found == columns_.end()) return std::nullopt;
  return static_cast<std::int32_t>(found - columns_.begin());
}

void EventColumns::add_hits(const Events& events, std::deque<Hit>& hits) const {
  if (unit_ && units_ == 0)
    fail(ErrorCode::format, "there are no units to count, as when a sorter finds none; count by=channel");
  for (std::size_t index = 0; const Event& event : events.records) {
    if (unit_) {
      const double unit = unit_->number_in(&events.more[index++ * more_bytes_]);
      if (unit < 0 || unit >= static_cast<double>(units_))
        fail(ErrorCode::format, "an event has the unit {}, but the caps say that there are {}", unit, units_);
      hits.push_back({event.frame, static_cast<std::size_t>(unit), event.channel});
    } else if (const auto column = columns_[event.channel]) {
      hits.push_back({event.frame, *column, event.channel});
    } else {
      fail(ErrorCode::settings, "{} is digital, and has no count beside other channels; select it alone",
           input_[event.channel].name);
    }
  }
}

}  // namespace dsp
