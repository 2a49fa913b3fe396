// Sends pictures from one source pad, in the pixel format that downstream takes.
#pragma once

#include <gst/video/video.h>

#include "core/scope/scope.h"
#include "gst/base/frame_clock.h"

namespace dsp::gst {

/// Only one thread at a time uses it, and all methods may throw.
class PictureEmitter {
 public:
  static Owned<GstCaps> template_caps();

  /// `clock` gives the segment and the origin of time.
  PictureEmitter(GstPad* pad, const FrameClock& clock) : pad_(pad), clock_(clock) {}

  void configure(int width, int height, Rate rate, std::int64_t hop_frames);
  GstFlowReturn put(const Scope::Picture& picture);
  /// Unless a picture has left, a GAP lets sinks preroll, so that no tee upstream waits for them.
  void let_preroll();
  /// For a serialized event that says nothing of the signal's format.
  bool forward(Owned<GstEvent> event);

 private:
  void send_segment();

  GstPad* pad_;
  const FrameClock& clock_;
  Rate rate_;
  GstVideoInfo drawn_{}, sent_{};
  std::unique_ptr<GstVideoConverter, void (*)(GstVideoConverter*)> converter_{nullptr,
                                                                              gst_video_converter_free};
  guint32 segment_seqnum_ = gst_util_seqnum_next();
  bool needs_segment_ = true, has_prerolled_ = false;
};

}  // namespace dsp::gst
