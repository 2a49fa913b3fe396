// Turns the scope's pictures into buffers, in the pixel format that the next element takes.
#pragma once

#include <gst/video/video.h>

#include "core/scope/scope.h"
#include "gst/dsp/owned.h"

namespace dsp::gst {

class PictureConverter {
 public:
  static Owned<GstCaps> template_caps();
  /// The caps of pictures of that size and rate, in every supported pixel format.
  static Owned<GstCaps> caps_for(int width, int height, Rate pictures_per_s);

  /// `caps` is one fixed choice from `caps_for`.
  explicit PictureConverter(const GstCaps* caps);

  [[nodiscard]] Owned<GstBuffer> convert(const Scope::Picture& picture) const;

 private:
  GstVideoInfo drawn_{}, sent_{};
  std::unique_ptr<GstVideoConverter, void (*)(GstVideoConverter*)> converter_{nullptr,
                                                                              gst_video_converter_free};
};

}  // namespace dsp::gst
