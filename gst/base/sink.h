// The base class of our sinks. By default they neither preroll nor wait for the clock.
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

  /// Once `render` or `take` has thrown, neither is called again until the element restarts.
  virtual void render(GstBuffer* buffer) = 0;
  /// Called with every serialized event.
  virtual void take(GstEvent* event) = 0;

  void start() override { has_failed_ = false; }
  [[nodiscard]] GstPad* pad() const { return GST_BASE_SINK_PAD(element()); }

  bool has_failed_ = false;

 private:
  bool event(GstEvent* event);
};

}  // namespace dsp::gst
