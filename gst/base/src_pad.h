// An element's output: sends a stream from one source pad, with its caps, channel table, segment, offsets and
// timestamps.
#pragma once

#include "gst/base/caps.h"
#include "gst/base/frame_clock.h"
#include "gst/dsp/memory.h"

namespace dsp::gst {

/// Gives a buffer the offsets and times of its frames. `origin` is the timestamp of frame 0.
void stamp(GstBuffer* buffer, std::int64_t first_frame, std::int64_t end_frame, Rate rate,
           std::int64_t origin);

/// One thread at a time uses it, and all methods may throw. As a `Consumer` it sends a signal or events; with
/// `offer` and `push_buffer` it sends anything else.
class SrcPad final : public Consumer {
 public:
  explicit SrcPad(GstPad* pad) : pad_(pad) {}

  [[nodiscard]] GstPad* get() const { return pad_; }

  /// `clock` gives the segment and the timestamp of frame 0. A signal is sent as `signal_media`. `stream` is
  /// the device stream that computes the signal, or null.
  void start(const FrameClock& clock, MediaType signal_media = MediaType::host_signal,
             Stream* stream = nullptr);
  void stop() noexcept { state_.reset(); }
  /// Has the signal keep the speaker positions of `input`. With `may_rearrange`, that holds only while each
  /// channel is still named by its index.
  void keep_positions_of(GstPad* input, bool may_rearrange) {
    input_ = input;
    may_rearrange_ = may_rearrange;
  }

  [[nodiscard]] OutputConstraints constraints(const Signal& input) const override;
  void configure(const StreamFormat& format) override;
  void push(StoredBlock block) override;
  void push(const Events& events) override;
  [[nodiscard]] bool wants_faults() const override;
  [[nodiscard]] bool lists_faults() const override;
  void set_origin(const Origin& origin) override;
  void note(const Faults& faults) override;

  /// Sends samples or events of the configured format, which cover these frames.
  void push_frames(Owned<GstBuffer> buffer, std::int64_t first_frame, std::int64_t end_frame);
  /// Agrees with the next element on one of these caps, and returns it.
  Owned<GstCaps> offer(GstCaps* caps);
  /// Sends a buffer as it is.
  void push_buffer(Owned<GstBuffer> buffer);

  /// If no buffer has been sent yet, sends a GAP event at that time. Sinks downstream can then preroll, so
  /// that a tee upstream does not wait for them.
  void let_preroll(std::int64_t time = 0);
  /// Sends a serialized event on. A sticky event that must follow the segment event is held until that is
  /// sent.
  bool forward(Owned<GstEvent> event);

  /// Whether downstream has answered with EOS.
  [[nodiscard]] bool is_unwanted() const { return state_->flow == GST_FLOW_EOS; }
  /// Returns downstream's flow result for the buffers since the last call. After the first result other than
  /// OK, the remaining buffers were dropped. After EOS they are until a new segment begins, since
  /// what is drained at the end would otherwise follow a gap.
  GstFlowReturn take_flow() {
    return is_unwanted() ? GST_FLOW_EOS : std::exchange(state_->flow, GST_FLOW_OK);
  }

 private:
  /// What exists only between start and stop.
  struct State {
    const FrameClock& clock;
    MediaType signal_media;
    Stream* stream;
    MapFailure on_map_failure;
    StreamFormat format;
    /// Whether the next element is one of ours. It then flushes the device stream itself when it needs the
    /// samples.
    bool is_peer_ours;
    std::vector<Owned<GstEvent>> waiting;
    guint32 segment_seqnum;
    bool has_sent_segment, has_prerolled;
    std::optional<std::int64_t> next_frame, origin;
    GstFlowReturn flow;
  };

  void negotiate();
  void send_segment();

  GstPad* pad_;
  GstPad* input_ = nullptr;
  bool may_rearrange_ = false;
  std::optional<State> state_;
};

}  // namespace dsp::gst
