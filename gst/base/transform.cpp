#include "gst/base/transform.h"

namespace dsp::gst {
namespace {

SinkPad& sink_pad_of(GstPad* pad) { return *static_cast<SinkPad*>(gst_pad_get_element_private(pad)); }

}  // namespace

Transform::Transform(GstElement* element) : Element(element), src_(add_pad("src")) {
  gst_pad_set_event_function(src_.get(), [](GstPad* pad, GstObject* parent, GstEvent* event) -> gboolean {
    Transform& self = as<Transform>(parent);
    if (GST_EVENT_TYPE(event) == GST_EVENT_SEEK) return self.seek(own(event));
    return self.main_input_ ? gst_pad_push_event(self.main_input_->get(), event)
                            : gst_pad_event_default(pad, parent, event);
  });
  gst_pad_set_query_function(src_.get(), on_query);
}

void Transform::attach(SinkPad& pad, bool is_main) {
  if (is_main) main_input_ = &pad;
  gst_pad_set_element_private(pad.get(), &pad);
  // Accept any caps that fit the template. If downstream then refuses, our error shows both sides' caps
  // instead of "not negotiated".
  GST_PAD_SET_ACCEPT_TEMPLATE(pad.get());
  GST_PAD_SET_ACCEPT_INTERSECT(pad.get());
  gst_pad_set_chain_function(pad.get(), [](GstPad* sink, GstObject* parent, GstBuffer* buffer) {
    return as<Transform>(parent).chain(sink_pad_of(sink), own(buffer).get());
  });
  gst_pad_set_event_function(pad.get(), [](GstPad* sink, GstObject* parent, GstEvent* event) -> gboolean {
    Transform& self = as<Transform>(parent);
    return GST_EVENT_IS_SERIALIZED(event) ? self.sink_event(sink_pad_of(sink), own(event))
                                          : self.non_serialized_event(sink_pad_of(sink), own(event));
  });
  gst_pad_set_query_function(pad.get(), on_query);
}

gboolean Transform::on_query(GstPad* pad, GstObject* parent, GstQuery* query) {
  Transform& self = as<Transform>(parent);
  std::optional<bool> is_answered = false;
  self.guarded([&] { is_answered = self.answer(pad, query); });
  return is_answered ? *is_answered : gst_pad_query_default(pad, parent, query);
}

GstFlowReturn Transform::chain(SinkPad& pad, GstBuffer* buffer) {
  // A queue that is told EOS drops what it holds, but may still deliver a later buffer.
  if (src_.is_unwanted()) return GST_FLOW_EOS;
  attempt([&] {
    if (const auto time = pad.take(buffer)) src_.let_preroll(*time);
  });
  return take_flow();
}

bool Transform::sink_event(SinkPad& pad, Owned<GstEvent> event) {
  attempt([&] { pad.take(event.get()); });
  if (pad.is_short_gap(event.get())) {
    src_.let_preroll();
    return true;
  }
  return SinkPad::is_format_event(event.get()) || src_.forward(std::move(event));
}

bool Transform::non_serialized_event(SinkPad& /*pad*/, Owned<GstEvent> event) {
  return gst_pad_push_event(src_.get(), event.release());
}

void Transform::follow_controllers(const SinkPad& pad, std::int64_t time) {
  if (!gst_object_has_active_control_bindings(GST_OBJECT(element()))) return;
  const GstSegment segment = pad.clock().time_segment();
  const GstClockTime stream_time = gst_segment_to_stream_time(&segment, GST_FORMAT_TIME, time);
  if (GST_CLOCK_TIME_IS_VALID(stream_time)) gst_object_sync_values(GST_OBJECT(element()), stream_time);
}

bool Transform::seek(Owned<GstEvent> event) { return main_input_->upstream().seek(std::move(event)); }

std::optional<bool> Transform::answer(GstPad* pad, GstQuery* query) {
  if (pad == src_.get()) return main_input_ ? main_input_->upstream().answer(query) : std::nullopt;
  if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION) return std::nullopt;
  sink_pad_of(pad).propose_allocator(query);
  return true;
}

}  // namespace dsp::gst
