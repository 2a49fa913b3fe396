// Stops a source's thread at a chosen frame, so that a test can act at exactly that point.
#pragma once

#include <limits>

#include "tests/gst/harness/pipeline.h"

namespace dsp::gst::test {

class Turnstile {
 public:
  Turnstile(Pipeline& pipeline, const std::string& source)
      : pipeline_(pipeline), pad_(own(gst_element_get_static_pad(pipeline[source], "src"))) {
    const GstPadProbeCallback watch = [](GstPad*, GstPadProbeInfo* passing, gpointer self) {
      return static_cast<Turnstile*>(self)->admits(passing->data) ? GST_PAD_PROBE_OK : GST_PAD_PROBE_DROP;
    };
    gst_pad_add_probe(pad_.get(), GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, watch, this, nullptr);
    pipeline.bus().on_message = [this](GstMessage* message) {
      if ((message->type & (GST_MESSAGE_EOS | GST_MESSAGE_ERROR)) == 0) return;
      const std::scoped_lock lock(lock_);
      is_over_ = true;
      changed_.notify_all();
    };
  }
  Turnstile(const Turnstile&) = delete;
  Turnstile& operator=(const Turnstile&) = delete;
  ~Turnstile() {
    pass(never);
    gst_element_set_state(pipeline_.get(), GST_STATE_NULL);
    pipeline_.bus().on_message = [](GstMessage*) {};
  }

  static constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

  /// Lets the stream go on, until that many more frames have passed. If `awaits_segment`, all is dropped
  /// until the stream starts anew.
  void pass(std::int64_t frames, bool awaits_segment = false) {
    const std::scoped_lock lock(lock_);
    frames_left_ = frames;
    awaits_segment_ = awaits_segment;
    is_holding_ = false;
    changed_.notify_all();
  }

  /// False if the stream has ended or failed instead.
  bool await_hold() {
    std::unique_lock lock(lock_);
    EXPECT_TRUE(changed_.wait_for(lock, patience, [&] { return is_holding_ || is_over_; })) << "it hangs";
    return is_holding_;
  }

 private:
  bool admits(gpointer item) {
    std::unique_lock lock(lock_);
    if (GST_IS_EVENT(item)) {
      if (GST_EVENT_TYPE(item) == GST_EVENT_SEGMENT) awaits_segment_ = false;
      return !awaits_segment_ || GST_EVENT_TYPE(item) != GST_EVENT_EOS;
    }
    if (!awaits_segment_ && frames_left_ <= 0) {
      is_holding_ = true;
      changed_.notify_all();
      changed_.wait(lock, [&] { return !is_holding_; });
    }
    if (awaits_segment_) return false;
    frames_left_ -= static_cast<std::int64_t>(GST_BUFFER_OFFSET_END(item) - GST_BUFFER_OFFSET(item));
    return true;
  }

  Pipeline& pipeline_;
  Owned<GstPad> pad_;
  std::mutex lock_;
  std::condition_variable changed_;
  std::int64_t frames_left_ = never;
  bool is_holding_ = false, awaits_segment_ = false, is_over_ = false;
};

}  // namespace dsp::gst::test
