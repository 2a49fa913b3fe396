// Collects the output of a chain or a runner, as bytes.
#pragma once

#include "core/device/transfers.h"
#include "core/engine/consumer.h"

namespace dsp::test {

struct Results final : Consumer {
  explicit Results(Stream& from) : stream(from) {}

  void configure(const StreamFormat& next) override { format = next; }
  void push(StoredBlock block) override {
    read_bytes(stream, block.bytes, grow(block.bytes.size()));
    cover(block.first_frame,
          block.first_frame + static_cast<std::int64_t>(block.size_bytes() / format.frame_bytes()));
  }
  void push(const Events& events) override {
    events.pack(grow(events.packed_bytes()));
    cover(events.first_frame, events.end_frame);
  }

  std::span<std::byte> grow(std::size_t count) {
    bytes.resize(bytes.size() + count);
    return std::as_writable_bytes(std::span(bytes)).last(count);
  }
  void cover(std::int64_t first_frame, std::int64_t end_frame) {
    if (first_frame == end_frame) return;
    if (segments.empty() || segments.back().second != first_frame) segments.emplace_back(first_frame, 0);
    segments.back().second = end_frame;
  }

  Stream& stream;
  /// The latest one.
  StreamFormat format;
  std::string bytes;
  /// Each as its first frame and the frame after its last.
  std::vector<std::pair<std::int64_t, std::int64_t>> segments;
};

}  // namespace dsp::test
