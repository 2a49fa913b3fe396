// An element with several inputs, which joins their frames by index.
//
// It buffers each input itself. Inputs that stem from one source never wait for each other, since behind a
// tee that would be a deadlock; the tee's queues bound how far they part. Any other input waits once it is
// far ahead.
#pragma once

#include <condition_variable>
#include <set>

#include "core/primitives/frame_joiner.h"
#include "gst/base/element.h"
#include "gst/base/sink_pad.h"
#include "gst/base/src_pad.h"
#include "gst/base/upstream.h"

namespace dsp::gst {

class Merge : public Element {
 public:
  static void init_class(GstElementClass* type);

 protected:
  explicit Merge(GstElement* element);

 private:
  struct Input final : SinkPad::Receiver {
    Input(Merge& owner, GstPad* sink) : merge(owner), pad(retain(sink)), upstream(sink) {}
    void configure(const OpContext& setup) override { merge.configure(*this, setup); }
    void process(const Block& block) override { merge.process(*this, block); }
    void drain(Ending /*ending*/) override {}

    Merge& merge;
    Owned<GstPad> pad;
    Upstream upstream;
    /// From a flush's start to its stop.
    std::atomic<bool> is_stale = false;
    /// From a flushing seek until the flush has passed this input.
    std::atomic<bool> awaits_flush = false;

    struct State {
      explicit State(std::size_t place) : index(place) {}

      std::size_t index;
      std::optional<SinkPad> sink_pad;
      std::optional<Signal> signal;
      /// The sources that it stems from, by their stream IDs.
      std::set<std::string> roots;
      bool has_ended = false;
      /// With which it ended.
      Owned<GstEvent> last_event;
    };
    std::optional<State> state;
  };

  /// What exists only between start and stop.
  struct Run {
    Run(Merge& merge, const FrameClock& clock);
    FrameJoiner joiner;
    SrcPad src_pad;
    bool is_announced = false, is_configured = false, is_closed = false, has_failed = false;
  };

  void start() override;
  void stop() noexcept override;
  GstPad* request_pad(GstPadTemplate* pattern, const char* name);
  void release_pad(GstPad* pad);

  GstFlowReturn chain(Input& input, Owned<GstBuffer> buffer);
  bool sink_event(Input& input, Owned<GstEvent> event);
  bool seek(Owned<GstEvent> event);
  bool source_query(GstQuery* query);
  [[nodiscard]] std::vector<std::shared_ptr<Input>> inputs() const;

  // These are called with `flow_lock_` held.
  void configure(Input& input, const OpContext& setup);
  void process(Input& input, const Block& block);
  bool end(Input& input, Owned<GstEvent> event);
  bool close(Owned<GstEvent> event);
  bool finish_flush(Input& input, Owned<GstEvent> event);
  void announce();
  void publish_timing(Input& input);
  void drop_what_cannot_join();
  [[nodiscard]] bool should_wait(const Input& input) const;
  [[nodiscard]] bool is_any_stale() const;

  GstPad* source_;
  mutable std::mutex inputs_lock_;
  /// By the numbers of their pads.
  std::map<unsigned, std::shared_ptr<Input>> inputs_;
  /// Those of the run, which are fixed.
  std::vector<std::shared_ptr<Input>> running_;
  std::atomic<bool> is_flushing_ = false;
  /// Guards the run and the inputs' states. It is held while data goes downstream.
  std::mutex flow_lock_;
  std::condition_variable progress_;
  std::optional<Run> run_;
};

}  // namespace dsp::gst
