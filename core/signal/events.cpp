#include "core/signal/events.h"

#include <algorithm>
#include <cstring>

namespace dsp {

void Events::pack(std::span<std::byte> bytes) const {
  if (records.empty()) return;
  const std::size_t more_bytes = more.size() / records.size();
  for (std::size_t index = 0; index < records.size(); ++index) {
    std::byte* const record = &bytes[index * (sizeof(Event) + more_bytes)];
    std::memcpy(record, &records[index], sizeof(Event));
    std::copy_n(more.data() + index * more_bytes, more_bytes, record + sizeof(Event));
  }
}

void Events::unpack(std::span<const std::byte> bytes, std::size_t record_bytes) {
  for (; !bytes.empty(); bytes = bytes.subspan(record_bytes)) {
    std::memcpy(&records.emplace_back(), bytes.data(), sizeof(Event));
    more.insert(more.end(), bytes.begin() + sizeof(Event),
                bytes.begin() + static_cast<std::ptrdiff_t>(record_bytes));
  }
}

Events Events::take_before(std::int64_t frame) {
  frame = std::clamp(frame, first_frame, end_frame);
  const auto split = std::ranges::lower_bound(records, frame, {}, &Event::frame);
  const auto more_split =
      more.begin() +
      (records.empty() ? 0 : std::ssize(more) / std::ssize(records) * (split - records.begin()));
  Events taken{first_frame, frame, {records.begin(), split}, {more.begin(), more_split}};
  records.erase(records.begin(), split);
  more.erase(more.begin(), more_split);
  first_frame = frame;
  return taken;
}

void Events::erase_if(const std::function<bool(const Event&)>& is_unwanted) {
  if (records.empty()) return;
  const std::size_t more_bytes = more.size() / records.size();
  std::size_t kept = 0;
  for (std::size_t index = 0; index < records.size(); ++index) {
    if (is_unwanted(records[index])) continue;
    if (kept != index) {
      records[kept] = records[index];
      std::copy_n(more.data() + index * more_bytes, more_bytes, more.data() + kept * more_bytes);
    }
    ++kept;
  }
  records.resize(kept);
  more.resize(kept * more_bytes);
}

}  // namespace dsp
