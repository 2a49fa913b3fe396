// Turns what arrives on one sink pad into blocks on the device, or into events, in runs of consecutive
// frames.
#pragma once

#include <vector>

#include "core/engine/uploader.h"
#include "gst/base/caps.h"
#include "gst/base/frame_clock.h"
#include "gst/base/statistics.h"
#include "gst/dsp/gstdspcontext.h"

namespace dsp::gst {

/// Only the streaming thread uses it, and all methods may throw.
class SinkPad {
 public:
  class Receiver {
   public:
    virtual ~Receiver() = default;
    /// May correct what is said of the samples as they arrive, before they are converted by it.
    virtual void amend(ChannelTable& /*stored*/) const {}
    /// Comes before the first block, and again when the signal changes. No run is open.
    virtual void configure(const OpContext& setup) = 0;
    virtual void process(const Block& block) = 0;
    virtual void take(const Events& /*events*/) {}
    virtual void drain(Ending ending) = 0;
  };

  /// Offers pinned memory to an ALLOCATION query, where that saves a copy.
  static void propose_allocator(GstDspContext* context, GstQuery* query);

  SinkPad(GstPad* pad, Stream& stream, Logger logger, Receiver& receiver);

  void take(GstBuffer* buffer);
  /// For every serialized event.
  void take(GstEvent* event);

  [[nodiscard]] const FrameClock& clock() const { return clock_; }
  /// Of the samples as they arrive.
  [[nodiscard]] Units units() const { return {format_.signal.rate, format_.frame_bytes()}; }
  [[nodiscard]] bool is_live() const { return is_live_; }

 private:
  void configure();
  void end_segment(Ending ending);
  void take_events(GstBuffer* buffer);
  void count_block(std::int64_t first_frame, std::int64_t end_frame);
  std::optional<Block> to_block(GstBuffer* buffer, std::int64_t first_frame);

  GstPad* pad_;
  Statistics& statistics_;
  Stream& stream_;
  Logger logger_;
  Receiver& receiver_;
  FormatTracker tracker_;
  FrameClock clock_;
  StreamFormat format_;
  bool is_configured_ = false;
  /// For a signal.
  std::optional<Uploader> uploader_;
  /// For events: the size of one, and the frame at which the last buffer ended.
  std::size_t record_bytes_ = 0;
  std::int64_t events_end_ = 0;
  std::shared_ptr<Names> entered_flat_ = std::make_shared<Names>();
  bool is_live_ = false;
  /// Whether floats on the device are already what the intake would make of them.
  bool is_physical_ = false;
  bool is_in_segment_ = false;
  /// The start of a frame that the last buffer cut.
  std::vector<std::byte> carried_;
};

}  // namespace dsp::gst
