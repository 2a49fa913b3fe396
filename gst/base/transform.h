// The base class of elements with one or more sink pads and one source pad: the stages, dspmerge, dspgate,
// dspscope, dsppay and dspdepay. It holds their pad callbacks.
//
// It does not derive from GstBaseTransform, since an op may output any number of buffers for each input
// buffer, and may turn a signal into events.
#pragma once

#include "gst/base/element.h"
#include "gst/base/sink_pad.h"
#include "gst/base/src_pad.h"

namespace dsp::gst {

class Transform : public Element {
 protected:
  explicit Transform(GstElement* element);

  /// Connects the pad's callbacks to this element. Events from downstream and queries about time go to the
  /// pad with `is_main`.
  void attach(SinkPad& pad, bool is_main = true);

  /// Handles a buffer. By default it is passed to `SinkPad::take`.
  virtual GstFlowReturn chain(SinkPad& pad, GstBuffer* buffer);
  /// Handles a serialized event. By default it is passed to `SinkPad::take`, and forwarded unless
  /// `SinkPad::is_format_event` says so.
  virtual bool sink_event(SinkPad& pad, Owned<GstEvent> event);
  /// Handles an event that overtakes the data, such as FLUSH_START. By default it is forwarded.
  virtual bool non_serialized_event(SinkPad& pad, Owned<GstEvent> event);
  virtual bool seek(Owned<GstEvent> event);
  /// Handles a query on any pad. An empty result leaves it to GStreamer. By default it answers queries about
  /// time and allocation.
  virtual std::optional<bool> answer(GstPad* pad, GstQuery* query);

  /// A subclass starts its pads after this, and stops its sink pads itself.
  void start() override { has_failed_ = false; }
  void stop() noexcept override { src_.stop(); }

  /// Gives the properties their controllers' values at that timestamp of the pad.
  void follow_controllers(const SinkPad& pad, std::int64_t time);

  /// Runs `work`, unless earlier work has thrown and so left the element in an unknown state.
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
