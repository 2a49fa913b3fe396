#include "python/core/collector.h"

#include "core/base/error.h"
#include "core/device/transfers.h"

namespace dsp::python {

void Collector::configure(const StreamFormat& next) {
  if (!output_.segments.empty() && next.signal.channels() != format.signal.channels()) {
    fail(ErrorCode::format, "the output changed from {} to {} channels, which one array cannot hold",
         format.signal.channels(), next.signal.channels());
  }
  if (next.format == SampleFormat::s24)
    fail(ErrorCode::settings, "NumPy has no type for S24LE; choose S32LE");
  format = next;
}

void Collector::push(StoredBlock block) {
  const std::size_t frame_bytes = format.frame_bytes();
  const double expected_s = std::exchange(expected_s_, 0);
  const std::size_t expected = expected_s > 0 ? (format.signal.rate.frames(expected_s) + 2) * frame_bytes : 0;
  if (output_.on_device) {
    output_.on_device->reserve(expected);
    output_.on_device->append(block.bytes);
  } else {
    output_.bytes.reserve(expected);
    read_bytes(stream_, block.bytes, output_.bytes.grow(block.bytes.size()));
  }
  cover(block.first_frame, block.first_frame + static_cast<std::int64_t>(block.bytes.size() / frame_bytes));
}

void Collector::push(const Events& events) {
  events.pack(output_.bytes.grow(events.packed_bytes()));
  cover(events.first_frame, events.end_frame);
}

void Collector::note(const Faults& faults) {
  for (const Fault& fault : faults.list) output_.losses.add(fault);
}

Collector::Output Collector::take() {
  expected_s_ = 0;
  if (format.holds_events()) output_.on_device.reset();
  if (output_.on_device) output_.on_device->close();
  return std::exchange(output_, {});
}

void Collector::cover(std::int64_t first_frame, std::int64_t end_frame) {
  if (first_frame == end_frame) return;
  auto& segments = output_.segments;
  if (segments.empty() || segments.back().second != first_frame) segments.emplace_back(first_frame, 0);
  segments.back().second = end_frame;
}

}  // namespace dsp::python
