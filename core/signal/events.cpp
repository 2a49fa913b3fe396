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

}  // namespace dsp
