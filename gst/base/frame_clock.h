// Works out which frames of the recording each incoming buffer holds, and when they are.
//
// Offsets are trusted only where `offset_end - offset` is the buffer's count of frames, since stock sources
// put bytes or nothing there. Otherwise frames are counted, and a buffer flagged DISCONT says with its
// timestamp how many are missing. One flagged RESYNC moves the times, but not the count.
#pragma once

#include "gst/base/units.h"

namespace dsp::gst {

class FrameClock {
 public:
  FrameClock() { gst_segment_init(&segment_, GST_FORMAT_TIME); }

  /// The count goes on, and so does the time.
  void set_units(Units units);
  /// The count starts again, at the segment's place in the recording.
  void set_segment(const GstSegment& segment);
  void restart() { set_segment(segment_); }
  /// Whatever follows is not expected at any frame, but keeps the present times until then.
  void finish() { next_frame_.reset(); }
  /// Has the next buffer's timestamp checked, as if it were flagged DISCONT.
  void suspect_gap() { is_gap_suspected_ = true; }

  struct Place {
    std::int64_t first_frame;
    /// By how many frames that is later than expected.
    std::int64_t jump;
  };
  /// `carried_bytes` of a partial frame come before the buffer, unless there is a jump. `now` is the running
  /// time if the stream is live.
  Place place(GstBuffer* buffer, std::size_t carried_bytes, std::optional<GstClockTime> now);
  /// For a buffer of events, which says itself where it is.
  void anchor(GstBuffer* buffer, std::int64_t first_frame);

  /// For a stream that takes its times from elsewhere than the buffers of a pad.
  void set_origin(std::int64_t origin) { origin_ = origin; }

  /// The timestamp of frame 0. It may be negative.
  [[nodiscard]] std::int64_t origin() const { return origin_.value_or(segment_origin()); }
  /// The same as a running time.
  [[nodiscard]] std::int64_t running_origin() const;
  [[nodiscard]] const GstSegment& segment() const { return segment_; }
  /// The segment in time, whatever upstream counts in.
  [[nodiscard]] GstSegment time_segment() const;

 private:
  struct Stamp {
    std::int64_t time, frame;
  };

  [[nodiscard]] std::optional<std::int64_t> time_of(GstBuffer* buffer) const;
  [[nodiscard]] std::int64_t segment_origin() const;
  [[nodiscard]] std::int64_t first_frame_of_segment(std::optional<std::int64_t> time) const;

  Units units_;
  GstSegment segment_{};
  std::optional<std::int64_t> next_frame_, origin_;
  /// The latest timestamp. Upstream may round the rate, so a gap is measured from here and not from the
  /// origin.
  std::optional<Stamp> last_stamp_;
  bool is_gap_suspected_ = false;
  bool has_new_rate_ = false;
};

}  // namespace dsp::gst
