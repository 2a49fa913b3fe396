// Works out the frame indices and the timestamps of incoming buffers.
//
// A buffer's offsets are trusted only if `offset_end - offset` equals its number of frames, since stock
// sources put byte counts or nothing there. Otherwise frames are counted, and the timestamp of a buffer
// flagged DISCONT tells how many are missing. A buffer flagged RESYNC shifts the timestamps, but not the
// indices.
#pragma once

#include "gst/base/units.h"

namespace dsp::gst {

class FrameClock {
 public:
  FrameClock() { gst_segment_init(&segment_, GST_FORMAT_TIME); }

  /// Changes the rate or the frame size. Indices and timestamps continue from where they were.
  void set_units(Units units);
  /// Restarts the count of frames at the segment's position in the recording.
  void set_segment(const GstSegment& segment);
  void restart() { set_segment(segment_); }
  /// Ends the stream, so that the next buffer is not a gap whatever its index. The timestamps stay valid
  /// until then.
  void finish() { next_frame_.reset(); }
  /// Treats the next buffer as if it were flagged DISCONT.
  void suspect_gap() { is_gap_suspected_ = true; }

  struct Place {
    std::int64_t first_frame;
    /// `first_frame` minus the index that was expected. It is 0 unless there is a gap.
    std::int64_t jump;
  };
  /// Finds the index of a buffer's first frame. `carried_bytes` is the size of a partial frame left over from
  /// the previous buffer, which is discarded at a jump. `now` is the running time if the stream is live.
  Place place(GstBuffer* buffer, std::size_t carried_bytes, std::optional<GstClockTime> now);
  /// Sets the origin from a buffer of events, whose first frame is already known.
  void anchor(GstBuffer* buffer, std::int64_t first_frame);

  /// Sets the origin directly, for a stream whose timestamps do not come from a pad's buffers.
  void set_origin(std::int64_t origin) { origin_ = origin; }

  /// The timestamp of frame 0. It may be negative.
  [[nodiscard]] std::int64_t origin() const { return origin_.value_or(segment_origin()); }
  /// The origin as a running time.
  [[nodiscard]] std::int64_t running_origin() const;
  [[nodiscard]] const GstSegment& segment() const { return segment_; }
  /// The segment in GST_FORMAT_TIME, even if upstream counts in bytes or frames.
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
  /// The latest timestamp and its frame. Upstream may compute timestamps from a rounded rate, so a gap is
  /// measured from here and not from the origin.
  std::optional<Stamp> last_stamp_;
  bool is_gap_suspected_ = false;
  bool has_new_rate_ = false;
};

}  // namespace dsp::gst
