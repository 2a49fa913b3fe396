// The element of a stage that may get markers on a request pad named "events".
//
// The input waits in the runner. A file's thread waits too, unless the markers come from its own source,
// since behind a tee that would deadlock. Only markers from that source, or live ones for a live input, send
// the input on in their thread. Any others never wait for a sink, so their source can seek while the pipeline
// is paused.
#pragma once

#include <condition_variable>
#include <deque>
#include <variant>

#include "gst/base/stages/stage_element.h"

namespace dsp::gst {

class TriggeredElement final : public StageElement {
 public:
  static void add_marker_pad(GstElementClass* type);
  using StageElement::StageElement;

 private:
  using Lock = std::unique_lock<std::timed_mutex>;
  using Arrival = std::variant<Owned<GstBuffer>, Owned<GstEvent>>;

  GstPad* request_pad();
  void release_pad(GstPad* pad);
  void start() override;
  void stop() noexcept override;

  GstFlowReturn chain(SinkPad& pad, GstBuffer* buffer) override;
  bool sink_event(SinkPad& pad, Owned<GstEvent> event) override;
  bool non_serialized_event(SinkPad& pad, Owned<GstEvent> event) override;
  std::optional<bool> answer(GstPad* pad, GstQuery* query) override;

  /// Hands over what has come on the markers' pad.
  GstFlowReturn deliver(Arrival arrival);
  [[nodiscard]] bool shares_source();

  // These are called with `lock_` held, if there are markers.
  void before_block(std::int64_t time) override;
  void take_arrivals();
  /// Makes a file's thread wait until nothing is held. Returns false if its pad flushes.
  bool await_markers(Lock& lock);
  /// Whether the two inputs meet on the pipeline's clock, and not in the time of their recordings.
  [[nodiscard]] bool meets_on_clock();
  /// Runs what has its markers, and then sends the held end event.
  void release();

  std::unique_ptr<SinkPad> marker_pad_;
  /// Guards all but the pads and the arrivals. It is held while data goes downstream.
  std::timed_mutex lock_;
  std::condition_variable_any progress_;
  /// Guards the next two in place of `lock_`, and is never held for long.
  std::mutex arrivals_lock_;
  std::deque<Arrival> arrivals_;
  std::optional<bool> shares_source_;
  /// The input's EOS or SEGMENT_DONE, held until nothing waits.
  Owned<GstEvent> end_;
};

}  // namespace dsp::gst
