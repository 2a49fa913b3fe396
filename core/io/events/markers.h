// Markers: the events of an experiment, such as stimuli, TTL pulses and annotations. In a stream they are
// events with the added fields `code`, `duration` and `text`.
#pragma once

#include "core/io/events/event_layout.h"
#include "core/signal/events.h"
#include "core/signal/rate.h"

namespace dsp {

struct Marker {
  std::int64_t frame = 0;
  /// Which of the source's lists or lines it comes from.
  std::int32_t channel = 0;
  /// 1, or for an edge of a line, 1 if it rises and -1 if it falls.
  float amplitude = 1;
  /// What kind of thing happened.
  std::int64_t code = 0;
  double duration_s = 0;
  /// In UTF-8.
  std::string text;
  /// Whether it is only a time, as from the option `times`, and so no edge of a line.
  bool is_plain = false;

  bool operator==(const Marker&) const = default;
};

inline constexpr std::size_t max_marker_characters = 65535;

/// The frame nearest to a marker's time. A tie goes to the even frame, as in MNE.
std::int64_t nearest_frame(double time_s, Rate rate);

/// The whole layout of markers whose text has up to that many code points, at least 1.
std::string marker_fields(std::size_t characters);
/// Adds a record with the layout of `marker_fields`. Returns false if the text had to be cut.
bool append_marker(Events& events, const Marker& marker, std::size_t characters);

/// Takes any events for markers. Without a field `code`, the code is the `unit` or else the channel.
std::vector<Marker> markers_in(const Events& events, const EventLayout& layout);
/// The same, except that an event with the fields `onset` and `end` gives a marker that lasts from one to the
/// other. The markers may then be out of order.
std::vector<Marker> pulses_in(const Events& events, const EventLayout& layout, Rate rate);

}  // namespace dsp
