// Follows the buffers and events that arrive on one pad, and passes the stream on to a `Consumer` of the
// core.
//
// It reads the format from the caps and the channel table, works out each buffer's frames, joins frames that
// two buffers cut in half, and takes seeks and queries upstream.
#pragma once

#include "gst/base/caps.h"
#include "gst/base/frame_clock.h"
#include "gst/base/statistics.h"
#include "gst/base/upstream.h"
#include "gst/dsp/gstdspcontext.h"

namespace dsp::gst {

/// Any thread may use `upstream`. The rest is for one thread at a time, and may throw.
class SinkPad {
 public:
  /// Called before each block or list of events, with its timestamp.
  using BlockHook = std::function<void(std::int64_t time)>;

  /// Whether the event says what the stream holds. An element sends its own in place of such an event.
  static bool is_format_event(GstEvent* event);

  explicit SinkPad(GstPad* pad) : pad_(retain(pad)), upstream_(pad) {}

  [[nodiscard]] GstPad* get() const { return pad_.get(); }
  [[nodiscard]] const Upstream& upstream() const { return upstream_; }
  /// Answers an ALLOCATION query: it offers pinned memory, where that saves a copy.
  void propose_allocator(GstQuery* query) const;

  /// Samples that are on the device of `context` stay there. Without a context, all are read on the host.
  void start(Consumer& consumer, GstDspContext* context, BlockHook before_block = {});
  void stop() noexcept;

  /// Returns the timestamp of the frames that were passed on, if there were any.
  std::optional<std::int64_t> take(GstBuffer* buffer);
  /// For every serialized event.
  void take(GstEvent* event);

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
    FormatTracker tracker;
    FrameClock clock;
    std::optional<StreamFormat> format;
    /// The start of a frame that the last buffer cut.
    std::vector<std::byte> carried;
    /// For events: the size of one, and the frame at which the last buffer of this segment ended.
    std::size_t record_bytes = 0;
    std::optional<std::int64_t> events_end;
    std::optional<Rate> output_rate;
    GstClockTime latency = 0;
  };

  void configure();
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
