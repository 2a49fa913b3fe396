// An element's input: passes the buffers and events of one sink pad to a `Consumer` of the core.
//
// It reads the format from the caps and the channel table, works out each buffer's frame indices, rejoins a
// frame that is split across two buffers, and forwards seeks and queries upstream.
#pragma once

#include "gst/base/caps.h"
#include "gst/base/frame_clock.h"
#include "gst/base/statistics.h"
#include "gst/base/upstream.h"
#include "gst/base/wanted_time.h"
#include "gst/dsp/gstdspcontext.h"

namespace dsp::gst {

/// Any thread may use `upstream`. The rest is for one thread at a time, and may throw.
class SinkPad {
 public:
  /// Called before each block or list of events, with its timestamp.
  using BlockHook = std::function<void(std::int64_t time)>;

  /// Whether the event is caps, a channel table, an origin or faults. An element does not forward those, but
  /// sends its own.
  static bool is_format_event(GstEvent* event);

  explicit SinkPad(GstPad* pad) : pad_(retain(pad)), upstream_(pad) {}

  [[nodiscard]] GstPad* get() const { return pad_.get(); }
  [[nodiscard]] const Upstream& upstream() const { return upstream_; }
  /// Answers an ALLOCATION query: it offers pinned memory, where that saves a copy.
  void propose_allocator(GstQuery* query) const;

  /// Samples that are already on the device of `context` stay there. If `context` is null, all samples are
  /// read in host memory.
  void start(Consumer& consumer, GstDspContext* context, BlockHook before_block = {});
  void stop() noexcept;

  /// Returns the timestamp of the frames that were passed on, if there were any.
  std::optional<std::int64_t> take(GstBuffer* buffer);
  /// Call it with every serialized event.
  void take(GstEvent* event);
  /// Whether it is a GAP event for frames that are bridged if the stream goes on after them.
  [[nodiscard]] bool is_short_gap(GstEvent* event) const;

  /// Says how the element's output relates to this input, so that seeks and queries can be translated.
  void set_output_timing(Rate output_rate, std::size_t latency_frames);

  [[nodiscard]] const FrameClock& clock() const { return state_->clock; }
  [[nodiscard]] bool is_live() const { return state_->format && state_->format->is_live; }

 private:
  /// What exists only between start and stop.
  struct State {
    Consumer& consumer;
    GstDspContext* context;
    BlockHook before_block;
    const Logger& logger;
    Statistics& statistics;
    double bridge_s;
    /// Whether the consumer has been given one.
    bool has_origin = false;
    FormatTracker tracker;
    FrameClock clock;
    WantedTime wanted;
    std::optional<StreamFormat> format;
    /// The first bytes of a frame whose rest is in the next buffer.
    std::vector<std::byte> carried;
    /// For a stream of events: the size of one record, and the frame at which this segment's latest buffer
    /// ended.
    std::size_t record_bytes = 0;
    std::optional<std::int64_t> events_end;
    std::optional<Rate> output_rate;
    GstClockTime latency = 0;
  };

  void configure();
  void set_origin(Origin origin);
  void end_segment(Ending ending);
  void drop_partial_frame();
  std::optional<std::int64_t> take_samples(GstBuffer* buffer);
  std::optional<std::int64_t> take_events(GstBuffer* buffer);
  std::int64_t push(StoredBlock block);
  /// Returns the timestamp of the first frame.
  std::int64_t begin_block(std::int64_t first_frame, std::int64_t end_frame);
  void publish_timing();
  [[nodiscard]] Units units() const { return {state_->format->signal.rate, state_->format->frame_bytes()}; }
  [[nodiscard]] GstElement* element() const { return GST_PAD_PARENT(get()); }

  Owned<GstPad> pad_;
  Upstream upstream_;
  std::optional<State> state_;
};

}  // namespace dsp::gst
