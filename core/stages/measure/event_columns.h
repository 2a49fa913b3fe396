// The columns in which events are counted: one for each channel, or for each sorted unit.
#pragma once

#include "core/engine/op.h"
#include "core/engine/option.h"
#include "core/io/events/event_layout.h"

namespace dsp {

enum class CountBy { channel, unit };

Choices count_by_choices();

class EventColumns {
 public:
  struct Hit {
    std::int64_t frame;
    std::size_t column;
    std::int32_t channel;
  };

  /// Throws if the events have no unit to count by.
  EventColumns(const OpContext& context, CountBy by);

  /// A channel for each column.
  [[nodiscard]] const ChannelTable& table() const { return table_; }
  /// The input channel that a column counts. A unit has none.
  [[nodiscard]] std::optional<std::int32_t> channel_of(std::size_t column) const;
  /// Adds one for each event. Throws if an event has no column.
  void add_hits(const Events& events, std::deque<Hit>& hits) const;

 private:
  ChannelTable input_, table_;
  std::optional<EventLayout::Field> unit_;
  std::size_t units_, more_bytes_;
  /// The column of each input channel. A digital channel has none, unless all channels are digital.
  std::vector<std::optional<std::size_t>> columns_;
};

}  // namespace dsp
