// The element of a stage that may get markers on a request pad named "events".
//
// The input waits in the runner, and leaves on the thread that brings its markers. Only a file's thread is
// made to wait too, and only for markers from another source, since behind a tee that would deadlock.
#pragma once

#include <condition_variable>

#include "gst/base/stages/stage_element.h"

namespace dsp::gst {

class TriggeredElement final : public StageElement {
 public:
  static void add_marker_pad(GstElementClass* type);
  using StageElement::StageElement;

 private:
  GstPad* request_pad();
  void release_pad(GstPad* pad);
  void start() override;
  void stop() noexcept override;

  GstFlowReturn chain(SinkPad& pad, GstBuffer* buffer) override;
  bool sink_event(SinkPad& pad, Owned<GstEvent> event) override;
  bool non_serialized_event(SinkPad& pad, Owned<GstEvent> event) override;
  std::optional<bool> answer(GstPad* pad, GstQuery* query) override;

  // These are called with `lock_` held, if there are markers.
  void before_block(std::int64_t time) override;
  [[nodiscard]] bool shares_source();
  /// Whether the two inputs meet on the pipeline's clock, and not in the time of their recordings.
  [[nodiscard]] bool meets_on_clock();
  /// Runs what has its markers, and then sends the held end event.
  void release();

  std::unique_ptr<SinkPad> marker_pad_;
  /// Guards all but the pads. It is held while data goes downstream.
  std::mutex lock_;
  std::condition_variable progress_;
  std::optional<bool> shares_source_;
  /// The input's EOS or SEGMENT_DONE, held until nothing waits.
  Owned<GstEvent> end_;
};

}  // namespace dsp::gst
