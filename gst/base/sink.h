// What our sinks share. They neither preroll nor wait for the clock, unless told to.
#pragma once

#include <gst/base/gstbasesink.h>

#include "gst/base/element.h"

namespace dsp::gst {

class Sink : public Element {
 public:
  static GType parent_type() { return GST_TYPE_BASE_SINK; }

 protected:
  static void init_sink_class(GstElementClass* type, const Owned<GstCaps>& input);
  explicit Sink(GstElement* element);

  /// Once either has thrown, neither is called again in this run.
  virtual void render(GstBuffer* buffer) = 0;
  /// For every serialized event.
  virtual void take(GstEvent* event) = 0;

  void start() override { has_failed_ = false; }
  [[nodiscard]] GstPad* pad() const { return GST_BASE_SINK_PAD(element()); }

  bool has_failed_ = false;

 private:
  bool event(GstEvent* event);
};

}  // namespace dsp::gst
