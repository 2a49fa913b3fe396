// Elements with one input and one output that pass bytes on, and need no device.
#pragma once

#include "gst/base/element.h"

namespace dsp::gst {

class Payloader : public Element {
 protected:
  explicit Payloader(GstElement* element)
      : Element(element), sink_(add_pad("sink")), source_(add_pad("src")) {
    GST_PAD_SET_ACCEPT_TEMPLATE(sink_);
    gst_pad_use_fixed_caps(source_);
    gst_pad_set_chain_function(sink_, [](GstPad*, GstObject* parent, GstBuffer* buffer) {
      Payloader& self = as<Payloader>(parent);
      self.attempt([&, owned = own(buffer)] { self.take(owned.get()); });
      return self.has_failed_ ? GST_FLOW_ERROR : std::exchange(self.flow_, GST_FLOW_OK);
    });
    gst_pad_set_event_function(sink_, [](GstPad* pad, GstObject* parent, GstEvent* event) -> gboolean {
      Payloader& self = as<Payloader>(parent);
      bool passes = true;
      if (GST_EVENT_IS_SERIALIZED(event)) self.attempt([&] { passes = self.take(event); });
      if (passes) return gst_pad_event_default(pad, parent, event);
      gst_event_unref(event);
      return TRUE;
    });
  }

  virtual void take(GstBuffer* buffer) = 0;
  /// For every serialized event. Says whether it goes on downstream.
  virtual bool take(GstEvent* event) = 0;

  void start() override {
    has_failed_ = false;
    flow_ = GST_FLOW_OK;
  }
  /// After a refusal, the rest of what one buffer gave is dropped.
  void push(Owned<GstBuffer> buffer) {
    if (flow_ == GST_FLOW_OK) flow_ = gst_pad_push(source_, buffer.release());
  }
  void push(Owned<GstEvent> event) { gst_pad_push_event(source_, event.release()); }

  GstPad* sink_;
  GstPad* source_;
  GstFlowReturn flow_ = GST_FLOW_OK;

 private:
  template <class Work>
  void attempt(const Work& work) {
    if (!has_failed_) has_failed_ = !guarded(work);
  }

  bool has_failed_ = false;
};

}  // namespace dsp::gst
