// Runs one element, or a chain, on buffers that the test pushes from its own thread.
#pragma once

#include <gst/check/gstharness.h>

#include "gst/dsp/gstdspcontext.h"
#include "tests/gst/harness/bus_log.h"
#include "tests/gst/harness/recorder.h"
#include "tests/gst/harness/test_signal.h"

namespace dsp::gst::test {

/// It has no offsets and no timestamp.
Owned<GstBuffer> buffer_of(std::string_view bytes);

template <class T>
Owned<GstBuffer> buffer_of(const std::vector<T>& values) {
  return buffer_of({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
}

class Harness {
 public:
  /// `description` is in gst-launch's syntax. Upstream is not live.
  Harness(const std::string& description, GstDspContext* context);
  Harness(const Harness&) = delete;
  Harness& operator=(const Harness&) = delete;
  ~Harness();

  [[nodiscard]] GstHarness* get() const { return harness_; }
  [[nodiscard]] GstElement* element() const { return harness_->element; }
  [[nodiscard]] const BusLog& bus() const { return bus_; }
  [[nodiscard]] const Recording& output() const { return *output_; }

  /// Caps, and a segment in time unless one has been sent.
  void announce(const std::string& caps);
  /// Caps and table.
  void announce(const TestSignal& input);
  bool push(Owned<GstEvent> event) { return gst_harness_push_event(harness_, event.release()); }
  GstFlowReturn push(Owned<GstBuffer> buffer) { return gst_pad_push(harness_->srcpad, buffer.release()); }
  /// In blocks of that many frames, whose offsets are later by `shift`.
  void push(const TestSignal& input, FrameRange range, std::int64_t block_frames, std::int64_t shift = 0);
  void flush();
  const Recording& end();

  /// All of the signal, from its caps to its end.
  const Recording& run(const TestSignal& input, std::int64_t block_frames = 500);

 private:
  void send_segment();

  BusLog bus_{own(gst_bus_new())};
  GstHarness* harness_;
  std::optional<Recorder> output_;
  bool has_segment_ = false;
};

}  // namespace dsp::gst::test
