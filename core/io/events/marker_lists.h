// Collects the markers that a reader finds in a file, and gives codes to those that have only text.
#pragma once

#include <map>

#include "core/io/events/markers.h"
#include "core/io/events/read_events.h"

namespace dsp {

/// The code of a marker whose text is to decide it.
inline constexpr std::int64_t no_code = INT64_MIN;

/// Nothing unless `number` is whole, and a double holds it exactly.
std::optional<std::int64_t> whole_code(double number);

class MarkerLists {
 public:
  /// The channel for the list of that name, which is added if it is new. An unusable list is read only if it
  /// is selected.
  std::int32_t channel_of(const std::string& name, bool usable = true);
  [[nodiscard]] const ChannelTable& table() const { return table_; }

  /// Texts that are no whole numbers get codes in sorted order, from `first_text_code` if that is set and
  /// otherwise from above the greatest code. The unusable lists do not change the codes of the others. The
  /// result lacks its rate.
  [[nodiscard]] RecordedEvents pack(const std::string& label, const Logger& logger) &&;

  /// In any order.
  std::vector<Marker> markers;
  std::optional<std::int64_t> first_text_code;

 private:
  void number_texts();

  ChannelTable table_;
  std::map<std::string, std::int32_t> channels_;
};

/// Throws if that many records are beyond the limit of what is held in memory.
void check_event_count(const std::string& label, std::uint64_t count, std::uint64_t record_bytes);

}  // namespace dsp
