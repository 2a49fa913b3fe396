#include "gst/elements/picture_converter.h"

namespace dsp::gst {
namespace {

class MappedPicture : public GstVideoFrame {
 public:
  MappedPicture(const GstVideoInfo& layout, GstBuffer* pixels, GstMapFlags access) : GstVideoFrame{} {
    if (!gst_video_frame_map(this, &layout, pixels, access))
      fail(ErrorCode::memory, "a picture cannot be mapped");
  }
  MappedPicture(const MappedPicture&) = delete;
  MappedPicture& operator=(const MappedPicture&) = delete;
  ~MappedPicture() { gst_video_frame_unmap(this); }
};

}  // namespace

Owned<GstCaps> PictureConverter::template_caps() {
  return own(gst_caps_from_string(GST_VIDEO_CAPS_MAKE("{BGRx, RGB, RGBA, I420, YUY2}")));
}

Owned<GstCaps> PictureConverter::caps_for(int width, int height, Rate pictures_per_s) {
  auto caps = template_caps();
  gst_caps_set_simple(caps.get(), "width", G_TYPE_INT, width, "height", G_TYPE_INT, height, "framerate",
                      GST_TYPE_FRACTION, pictures_per_s.numerator(), pictures_per_s.denominator(),
                      "pixel-aspect-ratio", GST_TYPE_FRACTION, 1, 1, nullptr);
  return caps;
}

PictureConverter::PictureConverter(const GstCaps* caps) {
  gst_video_info_from_caps(&sent_, caps);
  gst_video_info_set_format(&drawn_, GST_VIDEO_FORMAT_BGRx, sent_.width, sent_.height);
  drawn_.fps_n = sent_.fps_n;
  drawn_.fps_d = sent_.fps_d;
  converter_.reset(gst_video_converter_new(&drawn_, &sent_, nullptr));
}

Owned<GstBuffer> PictureConverter::convert(const Scope::Picture& picture) const {
  const std::size_t size = picture.pixels.size_bytes();
  const auto drawn = own(gst_buffer_new_wrapped_full(
      GST_MEMORY_FLAG_READONLY, const_cast<Colour*>(picture.pixels.data()), size, 0, size, nullptr, nullptr));
  auto sent = own(gst_buffer_new_allocate(nullptr, sent_.size, nullptr));
  MappedPicture from(drawn_, drawn.get(), GST_MAP_READ), to(sent_, sent.get(), GST_MAP_WRITE);
  gst_video_converter_frame(converter_.get(), &from, &to);
  return sent;
}

}  // namespace dsp::gst
