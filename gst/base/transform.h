// An element with sink pads and one source pad. It holds the only pad callbacks of the plugin's stages,
// merger, scope and payloaders.
//
// It is no GstBaseTransform, since an op gives any number of buffers for one, and may turn a signal into
// events.
#pragma once

#include "gst/base/element.h"
#include "gst/base/sink_pad.h"
#include "gst/base/src_pad.h"

namespace dsp::gst {

class Transform : public Element {
 protected:
  explicit Transform(GstElement* element);

  /// Has the pad call this element. Seeks and queries about time go to the `main` input.
  void attach(SinkPad& pad, bool is_main = true);

  /// By default, the pad takes the buffer.
  virtual GstFlowReturn chain(SinkPad& pad, GstBuffer* buffer);
  /// For serialized events. By default, the pad takes each, and all but its format's go on downstream.
  virtual bool sink_event(SinkPad& pad, Owned<GstEvent> event);
  /// For events that overtake the data, such as the start of a flush. By default they go on downstream.
  virtual bool urgent_event(SinkPad& pad, Owned<GstEvent> event);
  virtual bool seek(Owned<GstEvent> event);
  /// For a query on any pad. Empty leaves it to GStreamer. By default it answers those about time and memory.
  virtual std::optional<bool> answer(GstPad* pad, GstQuery* query);

  /// A subclass starts its pads after this, and stops its sink pads itself.
  void start() override { has_failed_ = false; }
  void stop() noexcept override { src_.stop(); }

  /// Runs `work`, unless earlier work has thrown: the element is then in no known state.
  template <class Work>
  void attempt(const Work& work) {
    if (!has_failed_ && !guarded(work)) has_failed_ = true;
  }
  [[nodiscard]] bool has_failed() const { return has_failed_; }
  /// What `chain` returns.
  GstFlowReturn take_flow() { return has_failed_ ? GST_FLOW_ERROR : src_.take_flow(); }

  SrcPad src_;

 private:
  static gboolean on_query(GstPad* pad, GstObject* parent, GstQuery* query);

  const SinkPad* main_input_ = nullptr;
  bool has_failed_ = false;
};

}  // namespace dsp::gst
