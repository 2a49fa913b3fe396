// Converts positions in a stream between time, frames (GST_FORMAT_DEFAULT) and bytes.
#pragma once

#include <gst/gst.h>

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/signal/rate.h"

namespace dsp::gst {

/// Both round to nearest, so that converting a frame to a time and back gives the same frame. They saturate
/// instead of overflowing.
std::int64_t nanoseconds(Rate rate, std::int64_t frames);
std::int64_t frames_in(Rate rate, std::int64_t nanoseconds);

struct Units {
  Rate rate;
  /// 0 if the stream cannot be measured in bytes.
  std::size_t frame_bytes = 0;

  /// Empty if a unit is not supported. The value -1, GStreamer's "none", is returned unchanged.
  [[nodiscard]] std::optional<std::int64_t> convert(GstFormat from, std::int64_t value, GstFormat to) const;
  bool answer_convert(GstQuery* query) const;
};

}  // namespace dsp::gst
