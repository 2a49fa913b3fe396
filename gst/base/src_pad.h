// Sends an op's results from one source pad, with caps, table, segment, offsets and timestamps.
#pragma once

#include <vector>

#include "core/engine/downloader.h"
#include "gst/base/caps.h"
#include "gst/base/frame_clock.h"
#include "gst/dsp/memory.h"

namespace dsp::gst {

/// Gives a buffer the offsets and times of its frames. `origin` is the timestamp of frame 0.
void stamp(GstBuffer* buffer, std::int64_t first_frame, std::int64_t end_frame, Rate rate,
           std::int64_t origin);

/// Only the streaming thread uses it, and all methods may throw.
class SrcPad final : public Output {
 public:
  /// `clock` gives the segment and the origin of time.
  SrcPad(GstPad* pad, MediaType media, const FrameClock& clock);

  /// `setup.input` and `setup.events` describe what is to be sent. `stored` matters only to a `host_signal`.
  void configure(const OpContext& setup, const Downloader::Settings& stored = {});

  void put(Block block) override;
  void put(Events events) override;
  void tell_table(const ChannelTable& table) override;
  void tell_flat(const Names& names) override;
  /// After each block of input, which began at `time`: one buffer of events leaves, however many were put.
  /// If a signal has not begun yet, a GAP lets sinks preroll, so that no tee upstream waits for them.
  void end_block(std::int64_t time);
  /// After an op was drained.
  void end_segment(Ending ending);

  /// For every other serialized event. Those that must follow caps wait for them.
  bool forward(Owned<GstEvent> event);

  /// What downstream said to the buffers since the last call. After a refusal the rest were dropped.
  GstFlowReturn take_flow() { return std::exchange(flow_, GST_FLOW_OK); }

 private:
  void negotiate();
  void send_segment();
  void push(Owned<GstBuffer> buffer, std::int64_t first_frame, std::int64_t end_frame);
  void push_events();

  GstPad* pad_;
  MediaType media_;
  const FrameClock& clock_;
  MapFailure on_map_failure_;
  Stream* stream_ = nullptr;
  StreamFormat format_;
  std::optional<Downloader> downloader_;
  /// Whether the next element is one of ours, which will start the stream's work when it needs it.
  bool is_peer_ours_ = false;

  std::vector<Owned<GstEvent>> waiting_;
  guint32 segment_seqnum_ = gst_util_seqnum_next();
  bool needs_segment_ = true;
  bool has_prerolled_ = false;
  std::optional<std::int64_t> next_frame_, origin_;
  std::optional<Events> events_;
  GstFlowReturn flow_ = GST_FLOW_OK;
};

}  // namespace dsp::gst
