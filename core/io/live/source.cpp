#include "core/io/live/source.h"

#include "core/base/error.h"
#include "core/device/geometry.h"

namespace dsp {

std::int64_t SourceContext::block_frames_for(const Signal& signal) const {
  if (block_frames * signal.channels() > limits::buffer_elements) {
    fail(ErrorCode::settings, "block-frames={} of {} channels is beyond the limit of {} samples in a buffer",
         block_frames, signal.channels(), limits::buffer_elements);
  }
  if (block_frames > 0) return block_frames;
  return static_cast<std::int64_t>(frames_of_block(signal.channels(), device.limits().source_bytes));
}

std::string Source::Traits::summary() const {
  if (!events.fields.empty())
    return fmt::format("the stream has events, with frames at {} Hz", signal.rate.hz());
  const std::string length =
      is_open_ended() ? "" : fmt::format(" lasts {:.6f} s, and", signal.rate.seconds(recorded_frames));
  return fmt::format("the signal{} has {} channels at {} Hz", length, signal.channels(), signal.rate.hz());
}

}  // namespace dsp
