// The sticky event by which a source announces the time range that sinks should write. The source's margins,
// which lie outside it, are processed but not written.
#pragma once

#include "core/io/recording.h"
#include "gst/base/units.h"
#include "gst/dsp/owned.h"

namespace dsp::gst {

/// The range is in nanoseconds from the recording's start, so that it stays valid after a change of rate.
struct WantedTime {
  static constexpr const char* event_name = "dsp-wanted-time";

  gint64 start = 0, stop = G_MAXINT64;

  [[nodiscard]] Owned<GstEvent> event() const {
    return own(gst_event_new_custom(
        GST_EVENT_CUSTOM_DOWNSTREAM_STICKY,
        gst_structure_new(event_name, "start", G_TYPE_INT64, start, "stop", G_TYPE_INT64, stop, nullptr)));
  }

  /// Call it with every serialized event.
  void take(GstEvent* passing) {
    if (GST_EVENT_TYPE(passing) == GST_EVENT_STREAM_START) *this = {};
    if (!gst_event_has_name(passing, event_name)) return;
    gst_structure_get_int64(gst_event_get_structure(passing), "start", &start);
    gst_structure_get_int64(gst_event_get_structure(passing), "stop", &stop);
  }

  /// The frames whose times lie in the range. Adjacent ranges neither share a frame nor miss one.
  [[nodiscard]] FrameSpan frames(Rate rate) const {
    const auto first_from = [&](std::int64_t time) {
      const std::int64_t nearest = frames_in(rate, time);
      return nanoseconds(rate, nearest) < time ? nearest + 1 : nearest;
    };
    return {start <= 0 ? INT64_MIN : first_from(start),
            stop >= G_MAXINT64 / 2 ? INT64_MAX : first_from(stop)};
  }
};

}  // namespace dsp::gst
