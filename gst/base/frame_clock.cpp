#include "gst/base/frame_clock.h"

#include <algorithm>
#include <utility>

namespace dsp::gst {
namespace {

/// Offsets and timestamps of at least this value mean "none", or would overflow when added.
constexpr guint64 unusable = guint64{1} << 62;

}  // namespace

void FrameClock::set_units(Units units) {
  if (next_frame_ && units.rate != units_.rate) {
    *origin_ += nanoseconds(units_.rate, *next_frame_) - nanoseconds(units.rate, *next_frame_);
    last_stamp_.reset();
    has_new_rate_ = true;
  }
  units_ = units;
}

void FrameClock::set_segment(const GstSegment& segment) {
  segment_ = segment;
  next_frame_.reset();
  origin_.reset();
  last_stamp_.reset();
}

FrameClock::Place FrameClock::place(GstBuffer* buffer, std::size_t carried_bytes,
                                    std::optional<GstClockTime> now) {
  const std::size_t size = gst_buffer_get_size(buffer), frame_bytes = units_.frame_bytes;
  const guint64 offset = GST_BUFFER_OFFSET(buffer);
  const std::optional<std::int64_t> time = time_of(buffer);
  const bool may_jump = std::exchange(is_gap_suspected_, false) || GST_BUFFER_IS_DISCONT(buffer);
  const bool is_new_count = std::exchange(has_new_rate_, false) || !next_frame_;

  std::int64_t first = next_frame_ ? *next_frame_ : first_frame_of_segment(time);
  const std::int64_t expected = first;
  if (offset < unusable && size % frame_bytes == 0 &&
      GST_BUFFER_OFFSET_END(buffer) - offset == size / frame_bytes) {
    first = static_cast<std::int64_t>(offset);
  } else if (may_jump && time && last_stamp_) {
    first = std::max(first, last_stamp_->frame + frames_in(units_.rate, *time - last_stamp_->time));
  }
  const std::int64_t jump = is_new_count ? 0 : first - expected;

  const bool has_drifted = time && GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_RESYNC);
  if (is_new_count || (now && (may_jump || jump != 0 || has_drifted))) {
    if (time) {
      origin_ = *time - nanoseconds(units_.rate, first);
    } else if (now) {
      const GstSegment segment = time_segment();
      const guint64 arrival = gst_segment_position_from_running_time(&segment, GST_FORMAT_TIME, *now);
      if (arrival < unusable) origin_ = static_cast<std::int64_t>(arrival) - nanoseconds(units_.rate, first);
    }
    origin_ = origin();
  }
  if (time) last_stamp_ = {*time, first};
  if (!last_stamp_) last_stamp_ = {origin() + nanoseconds(units_.rate, first), first};
  next_frame_ = first + static_cast<std::int64_t>(((jump == 0 ? carried_bytes : 0) + size) / frame_bytes);
  return {first, jump};
}

void FrameClock::anchor(GstBuffer* buffer, std::int64_t first_frame) {
  if (const auto time = time_of(buffer)) origin_ = *time - nanoseconds(units_.rate, first_frame);
}

std::int64_t FrameClock::running_origin() const {
  const GstSegment segment = time_segment();
  return origin() + static_cast<std::int64_t>(segment.base - segment.start);
}

GstSegment FrameClock::time_segment() const {
  if (segment_.format == GST_FORMAT_TIME) return segment_;
  const auto to_time = [&](guint64 place) {
    return units_.convert(segment_.format, static_cast<std::int64_t>(place), GST_FORMAT_TIME);
  };
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  segment.flags = segment_.flags;
  segment.start = segment.time = segment.position = to_time(segment_.start).value_or(0);
  return segment;
}

std::optional<std::int64_t> FrameClock::time_of(GstBuffer* buffer) const {
  // After a seek in bytes, GstBaseSrc stamps the first buffer with the byte's number.
  const bool is_meaningful = segment_.format == GST_FORMAT_TIME || segment_.start == 0;
  if (!is_meaningful || GST_BUFFER_PTS(buffer) >= unusable) return std::nullopt;
  return GST_BUFFER_PTS(buffer);
}

std::int64_t FrameClock::segment_origin() const {
  const GstSegment segment = time_segment();
  return static_cast<std::int64_t>(segment.start - segment.time);
}

std::int64_t FrameClock::first_frame_of_segment(std::optional<std::int64_t> time) const {
  // A segment at time 0 begins with frame 0, however late that frame's timestamp is.
  const auto start = static_cast<std::int64_t>(time_segment().time);
  if (start <= 0) return 0;
  return std::max<std::int64_t>(frames_in(units_.rate, time ? *time - segment_origin() : start), 0);
}

}  // namespace dsp::gst
