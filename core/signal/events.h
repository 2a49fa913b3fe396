// Events, such as detected spikes. Each happens at one frame on one channel.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dsp {

struct Event {
  std::int64_t frame;
  std::int32_t channel;
  float amplitude;  ///< Signed, in the unit of the signal.
  bool operator==(const Event&) const = default;
};
static_assert(sizeof(Event) == 16, "streams and files hold events as packed records");

/// The layout of `Event` in NumPy's notation, as caps carry it.
inline constexpr std::string_view event_fields = "frame:<i8,channel:<i4,amplitude:<f4";

/// What the events of one stream have in common.
struct EventKind {
  /// Their whole layout, which starts with `event_fields`.
  std::string fields;
  /// How many values the field `unit` may take, where there is one.
  std::size_t units = 0;

  bool operator==(const EventKind&) const = default;
};

/// All events of the frames `first_frame` to before `end_frame`, ordered by frame and then channel.
struct Events {
  std::int64_t first_frame = 0;
  std::int64_t end_frame = 0;
  std::vector<Event> records;
  /// The extra fields that an op adds to `Event`, packed record after record.
  std::vector<std::byte> more;

  /// Streams and files hold each record followed by its share of `more`. This is their size.
  [[nodiscard]] std::size_t packed_bytes() const { return records.size() * sizeof(Event) + more.size(); }
  /// Fills `packed_bytes` bytes.
  void pack(std::span<std::byte> bytes) const;
  /// Adds the events of whole packed records.
  void unpack(std::span<const std::byte> bytes, std::size_t record_bytes);

  /// Removes the frames before `frame`, and returns their events.
  Events take_before(std::int64_t frame);
  /// Calls `is_unwanted` once for each event, in order.
  void erase_if(const std::function<bool(const Event&)>& is_unwanted);
};

}  // namespace dsp
