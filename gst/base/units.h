// Converts places in a stream between time, frames (GST_FORMAT_DEFAULT) and bytes.
#pragma once

#include <gst/gst.h>

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/signal/rate.h"

namespace dsp::gst {

/// Both round to nearest, so that a frame's time leads back to the frame. They saturate instead of
/// overflowing.
std::int64_t nanoseconds(Rate rate, std::int64_t frames);
std::int64_t frames_in(Rate rate, std::int64_t nanoseconds);

struct Units {
  Rate rate;
  /// 0 where bytes are no measure of the stream.
  std::size_t frame_bytes = 0;

  /// Empty for a unit that is unknown. -1, GStreamer's "none", stays.
  [[nodiscard]] std::optional<std::int64_t> convert(GstFormat from, std::int64_t value, GstFormat to) const;
  bool answer_convert(GstQuery* query) const;
};

}  // namespace dsp::gst
