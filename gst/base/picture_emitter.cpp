#include "gst/base/picture_emitter.h"

#include "gst/base/caps.h"
#include "gst/base/src_pad.h"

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

Owned<GstCaps> PictureEmitter::template_caps() {
  return own(gst_caps_from_string(GST_VIDEO_CAPS_MAKE("{BGRx, RGB, RGBA, I420, YUY2}")));
}

void PictureEmitter::configure(int width, int height, Rate rate, std::int64_t hop_frames) {
  rate_ = rate;
  const Rate pictures = rate.times({1, hop_frames});
  auto offered = template_caps();
  gst_caps_set_simple(offered.get(), "width", G_TYPE_INT, width, "height", G_TYPE_INT, height, "framerate",
                      GST_TYPE_FRACTION, pictures.numerator(), pictures.denominator(), "pixel-aspect-ratio",
                      GST_TYPE_FRACTION, 1, 1, nullptr);
  const auto caps = agree_on_caps(pad_, offered.get());
  gst_video_info_from_caps(&sent_, caps.get());
  gst_video_info_set_format(&drawn_, GST_VIDEO_FORMAT_BGRx, width, height);
  drawn_.fps_n = sent_.fps_n;
  drawn_.fps_d = sent_.fps_d;
  converter_.reset(gst_video_converter_new(&drawn_, &sent_, nullptr));
  gst_pad_push_event(pad_, gst_event_new_caps(caps.get()));
}

GstFlowReturn PictureEmitter::put(const Scope::Picture& picture) {
  const std::size_t size = picture.pixels.size_bytes();
  const auto drawn = own(gst_buffer_new_wrapped_full(
      GST_MEMORY_FLAG_READONLY, const_cast<Colour*>(picture.pixels.data()), size, 0, size, nullptr, nullptr));
  auto sent = own(gst_buffer_new_allocate(nullptr, sent_.size, nullptr));
  {
    MappedPicture from(drawn_, drawn.get(), GST_MAP_READ), to(sent_, sent.get(), GST_MAP_WRITE);
    gst_video_converter_frame(converter_.get(), &from, &to);
  }
  stamp(sent.get(), picture.first_frame, picture.end_frame, rate_, clock_.origin());
  // In video, offsets count pictures.
  GST_BUFFER_OFFSET(sent.get()) = GST_BUFFER_OFFSET_END(sent.get()) = GST_BUFFER_OFFSET_NONE;
  send_segment();
  has_prerolled_ = true;
  return gst_pad_push(pad_, sent.release());
}

void PictureEmitter::let_preroll() {
  if (std::exchange(has_prerolled_, true)) return;
  send_segment();
  gst_pad_push_event(pad_, gst_event_new_gap(clock_.time_segment().start, 0));
}

void PictureEmitter::send_segment() {
  if (!std::exchange(needs_segment_, false)) return;
  const GstSegment segment = clock_.time_segment();
  GstEvent* event = gst_event_new_segment(&segment);
  gst_event_set_seqnum(event, segment_seqnum_);
  gst_pad_push_event(pad_, event);
}

bool PictureEmitter::forward(Owned<GstEvent> event) {
  switch (GST_EVENT_TYPE(event.get())) {
    case GST_EVENT_SEGMENT:
      segment_seqnum_ = gst_event_get_seqnum(event.get());
      needs_segment_ = true;
      return true;
    case GST_EVENT_FLUSH_STOP:
      needs_segment_ = true;
      has_prerolled_ = false;
      break;
    case GST_EVENT_GAP:
      if (converter_) let_preroll();
      return true;
    case GST_EVENT_EOS:
    case GST_EVENT_SEGMENT_DONE:
      send_segment();
      break;
    case GST_EVENT_STREAM_START:
      break;
    default:
      if (GST_EVENT_IS_STICKY(event.get())) return true;
  }
  return gst_pad_push_event(pad_, event.release());
}

}  // namespace dsp::gst
