// dspmerge: joins the channels of several inputs, matching their frames by index. `MergeTiming` first puts
// live inputs from different sources onto one index.
//
// It buffers each input itself. Inputs from the same source never wait for each other, since behind a tee
// that would deadlock; the tee's queues limit how far apart they get. Any other input that is not live waits
// once it is 32 MiB ahead.
#pragma once

#include <condition_variable>
#include <set>

#include "core/engine/input_port.h"
#include "core/engine/output_port.h"
#include "core/primitives/frame_joiner.h"
#include "gst/base/transform.h"
#include "gst/elements/merge_timing.h"

namespace dsp::gst {

class Merge : public Transform {
 public:
  static void init_class(GstElementClass* type);

 protected:
  explicit Merge(GstElement* element) : Transform(element) {}

 private:
  struct Input final : SinkPad, InputPort::Receiver {
    Input(Merge& owner, GstPad* sink) : SinkPad(sink), merge(owner) {}
    void begin(const OpContext& context) override { merge.begin(*this, context); }
    void process(const Block& block) override { merge.process(*this, block); }
    [[nodiscard]] bool has_use_for_faults() const override { return merge.src_.wants_faults(); }
    void take_faults(const Faults& faults) override {
      state->fresh_faults.insert(state->fresh_faults.end(), faults.list.begin(), faults.list.end());
    }

    Merge& merge;
    /// True from FLUSH_START to FLUSH_STOP.
    std::atomic<bool> is_stale = false;
    /// True from a flushing seek until its flush has passed this input.
    std::atomic<bool> awaits_flush = false;

    struct State {
      explicit State(std::size_t place) : index(place) {}

      std::size_t index;
      std::optional<InputPort> port;
      std::optional<Signal> signal;
      /// The stream IDs of the sources that this input comes from.
      std::set<std::string> roots;
      /// Those that came since its last block, and those that have yet to be passed on.
      std::vector<Fault> fresh_faults, faults;
      bool has_ended = false;
      /// The EOS or SEGMENT_DONE event that ended this input.
      Owned<GstEvent> last_event;
    };
    std::optional<State> state;
  };

  /// What exists only between start and stop.
  struct State {
    explicit State(Merge& merge) : joiner(merge.stream(), merge.running_.size()), output(merge.src_) {}
    FrameJoiner joiner;
    /// Only if the inputs may be live, and come from several sources.
    std::optional<MergeTiming> timing;
    OutputPort output;
    Signal joined;
    /// The inputs' origins, from which the one that was last sent was made.
    std::vector<Origin> origins;
    bool is_announced = false, is_configured = false, is_closed = false;
  };

  void start() override;
  void stop() noexcept override;
  GstPad* request_pad(GstPadTemplate* pattern, const char* name);
  void release_pad(GstPad* pad);

  GstFlowReturn chain(SinkPad& pad, GstBuffer* buffer) override;
  bool sink_event(SinkPad& pad, Owned<GstEvent> event) override;
  bool non_serialized_event(SinkPad& pad, Owned<GstEvent> event) override;
  bool seek(Owned<GstEvent> event) override;
  std::optional<bool> answer(GstPad* pad, GstQuery* query) override;
  [[nodiscard]] std::vector<std::shared_ptr<Input>> inputs() const;

  // These are called with `flow_lock_` held.
  void begin(Input& input, const OpContext& context);
  void process(Input& input, const Block& block);
  /// Gives the joiner the block, or what `MergeTiming` makes ready with it.
  void enqueue(Input& input, const Block& block);
  bool end(Input& input, Owned<GstEvent> event);
  bool close(Owned<GstEvent> event);
  bool finish_flush(Input& input, Owned<GstEvent> event);
  void announce();
  void pass_on_origin_and_faults();
  void drop_what_cannot_join();
  [[nodiscard]] bool holds_frames(const Input& input) const;
  [[nodiscard]] bool should_wait(const Input& input) const;
  [[nodiscard]] bool is_any_stale() const;

  mutable std::mutex inputs_lock_;
  /// Keyed by the number in the pad's name.
  std::map<unsigned, std::shared_ptr<Input>> inputs_;
  /// The inputs as they were at the start. They do not change until the element stops.
  std::vector<std::shared_ptr<Input>> running_;
  std::atomic<bool> is_flushing_ = false;
  /// Guards `state_` and the inputs' states. It is held while data is pushed downstream.
  std::mutex flow_lock_;
  std::condition_variable progress_;
  std::optional<State> state_;
};

}  // namespace dsp::gst
