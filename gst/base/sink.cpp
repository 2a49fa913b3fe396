#include "gst/base/sink.h"

namespace dsp::gst {

void Sink::init_sink_class(GstElementClass* type, const Owned<GstCaps>& input) {
  add_pad_template(type, GST_PAD_SINK, input);
  GstBaseSinkClass* sink = GST_BASE_SINK_CLASS(type);
  sink->event = [](GstBaseSink* base, GstEvent* event) -> gboolean { return as<Sink>(base).event(event); };
  sink->render = [](GstBaseSink* base, GstBuffer* buffer) {
    auto& self = as<Sink>(base);
    if (!self.has_failed_ && !self.guarded([&] { self.render(buffer); })) self.has_failed_ = true;
    return self.has_failed_ ? GST_FLOW_ERROR : GST_FLOW_OK;
  };
}

Sink::Sink(GstElement* element) : Element(element) {
  // Do not preroll. A prerolled sink blocks its tee, and so starves other branches that need seconds of
  // signal before their first output.
  GstBaseSink* base = GST_BASE_SINK_CAST(element);
  gst_base_sink_set_async_enabled(base, FALSE);
  gst_base_sink_set_sync(base, FALSE);
  gst_base_sink_set_last_sample_enabled(base, FALSE);
  gst_base_sink_set_drop_out_of_segment(base, FALSE);
}

bool Sink::event(GstEvent* event) {
  if (GST_EVENT_IS_SERIALIZED(event) && !has_failed_ && !guarded([&] { take(event); })) has_failed_ = true;
  // Swallow EOS after a failure, so that the pipeline does not report a complete result.
  if (has_failed_ && GST_EVENT_TYPE(event) == GST_EVENT_EOS) {
    gst_event_unref(event);
    return false;
  }
  return parent_class<GstBaseSinkClass>(element())->event(GST_BASE_SINK_CAST(element()), event);
}

}  // namespace dsp::gst
