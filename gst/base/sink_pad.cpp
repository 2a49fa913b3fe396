#include "gst/base/sink_pad.h"

#include <algorithm>
#include <cstring>

#include "core/io/formats/event_layout.h"
#include "gst/base/element.h"
#include "gst/base/flat_event.h"
#include "gst/base/upstream.h"
#include "gst/dsp/context.h"
#include "gst/dsp/memory.h"

namespace dsp::gst {
namespace {

std::string describe_jump(FrameClock::Place place) {
  const std::int64_t expected = place.first_frame - place.jump;
  if (place.jump < 0)
    return fmt::format("the stream goes back from frame {} to frame {}", expected, place.first_frame);
  return fmt::format("{} frames are missing from frame {} on", place.jump, expected);
}

}  // namespace

void SinkPad::propose_allocator(GstDspContext* context, GstQuery* query) {
  if (!stream_of(context).device().info().is_asynchronous()) return;
  gst_query_add_allocation_param(query, own(gst_dsp_allocator_new(context)).get(), nullptr);
}

SinkPad::SinkPad(GstPad* pad, Stream& stream, Logger logger, Receiver& receiver)
    : pad_(pad),
      statistics_(Element::of(GST_PAD_PARENT(pad))->statistics()),
      stream_(stream),
      logger_(std::move(logger)),
      receiver_(receiver) {}

void SinkPad::take(GstBuffer* buffer) {
  configure();
  if (!is_configured_)
    fail(ErrorCode::format,
         "data came without caps; say what it is, with a parser or with caps on the source");
  if (!uploader_) return take_events(buffer);
  if (gst_buffer_get_size(buffer) == 0) {
    if (GST_BUFFER_IS_DISCONT(buffer)) clock_.suspect_gap();
    return;
  }

  std::optional<GstClockTime> now;
  if (is_live_) now = gst_element_get_current_running_time(GST_PAD_PARENT(pad_));
  // The run that a jump ends keeps the timestamps that it began with.
  FrameClock advanced = clock_;
  const FrameClock::Place place = advanced.place(buffer, carried_.size(), now);
  if (place.jump != 0) {
    statistics_.count_gap(place.jump);
    end_segment(Ending::gap);
    logger_.warn(describe_jump(place) + "; the frames on either side are processed apart");
  }
  clock_ = advanced;

  if (const auto block = to_block(buffer, place.first_frame)) {
    count_block(block->first_frame, block->end_frame());
    receiver_.process(*block);
  }
}

void SinkPad::take_events(GstBuffer* buffer) {
  Events events{static_cast<std::int64_t>(GST_BUFFER_OFFSET(buffer)),
                static_cast<std::int64_t>(GST_BUFFER_OFFSET_END(buffer))};
  if (events.first_frame < 0 || events.end_frame < events.first_frame ||
      gst_buffer_get_size(buffer) % record_bytes_ != 0)
    fail(ErrorCode::format,
         "a buffer of events must hold whole records of {} bytes, and have its frames as offset and "
         "offset-end",
         record_bytes_);
  const Mapped mapped(buffer);
  for (auto rest = mapped.bytes(); !rest.empty(); rest = rest.subspan(record_bytes_)) {
    const std::int64_t earliest = events.records.empty() ? events.first_frame : events.records.back().frame;
    Event& event = events.records.emplace_back();
    std::memcpy(&event, rest.data(), sizeof event);
    if (event.frame < earliest || event.frame >= events.end_frame || event.channel < 0 ||
        event.channel >= std::ssize(format_.signal.table))
      fail(ErrorCode::format,
           "the event at frame {} on channel {} is out of order, or outside its buffer or the channels",
           event.frame, event.channel);
    events.more.insert(events.more.end(), rest.begin() + sizeof event,
                       rest.begin() + static_cast<std::ptrdiff_t>(record_bytes_));
  }
  // A detector that is still learning has nothing to say, and may go on from a later frame.
  if (events.first_frame == events.end_frame) return;
  if (const std::int64_t jump = events.first_frame - std::exchange(events_end_, events.end_frame);
      jump != 0) {
    if (is_in_segment_) statistics_.count_gap(jump);
    end_segment(Ending::gap);
  }
  clock_.anchor(buffer, events.first_frame);
  count_block(events.first_frame, events.end_frame);
  receiver_.take(events);
}

void SinkPad::count_block(std::int64_t first_frame, std::int64_t end_frame) {
  is_in_segment_ = true;
  statistics_.count_block(end_frame - first_frame);
  if (!is_live_) return;
  const GstClockTime now = gst_element_get_current_running_time(GST_PAD_PARENT(pad_));
  const std::int64_t due = clock_.running_origin() + nanoseconds(format_.signal.rate, end_frame);
  if (GST_CLOCK_TIME_IS_VALID(now))
    statistics_.set_lag(static_cast<double>(static_cast<std::int64_t>(now) - due) / GST_SECOND);
}

void SinkPad::take(GstEvent* event) {
  if (auto names = parse_flat_event(event)) *entered_flat_ = std::move(*names);
  tracker_.take(event);
  // A live source sends its table before it plays, so kernels are loaded before the first frame is due.
  if (is_table_event(event)) configure();
  switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_SEGMENT: {
      GstSegment segment;
      gst_event_copy_segment(event, &segment);
      segment.position = clock_.segment().position;
      if (!gst_segment_is_equal(&segment, &clock_.segment())) {
        end_segment(Ending::gap);
        gst_event_copy_segment(event, &segment);
        clock_.set_segment(segment);
      }
      break;
    }
    case GST_EVENT_GAP: {
      configure();
      // One without a duration only lets sinks preroll.
      GstClockTime duration = 0;
      gst_event_parse_gap(event, nullptr, &duration);
      if (duration > 0 && GST_CLOCK_TIME_IS_VALID(duration)) {
        end_segment(Ending::gap);
        clock_.suspect_gap();
      }
      break;
    }
    case GST_EVENT_EOS:
    case GST_EVENT_SEGMENT_DONE:
      configure();
      end_segment(Ending::end_of_stream);
      clock_.finish();
      break;
    case GST_EVENT_FLUSH_STOP:
      is_in_segment_ = false;
      carried_.clear();
      clock_.restart();
      break;
    default:
      break;
  }
}

void SinkPad::configure() {
  auto format = tracker_.take_news(logger_);
  if (format) receiver_.amend(format->signal.table);
  if (!format || (is_configured_ && *format == format_)) return;
  end_segment(Ending::gap);

  const std::optional<Signal> before = uploader_ ? std::optional(uploader_->output()) : std::nullopt;
  format_ = std::move(*format);
  is_live_ = is_upstream_live(pad_);
  is_physical_ = format_.format == SampleFormat::f32 &&
                 std::ranges::all_of(format_.signal.table,
                                     [](const Channel& c) { return c.gain == 1 && c.offset == 0; });
  clock_.set_units(units());
  is_configured_ = true;
  if (!format_.fields.empty()) {
    record_bytes_ = EventLayout(format_.fields).record_bytes;
    return receiver_.configure({stream_, format_.signal, is_live_, logger_, {format_.fields, format_.units}});
  }
  uploader_.emplace(OpContext{stream_, format_.signal, is_live_, logger_}, format_.format);
  if (uploader_->output() != before)
    receiver_.configure({stream_, uploader_->output(), is_live_, logger_, {}, entered_flat_});
}

void SinkPad::end_segment(Ending ending) {
  if (!is_configured_) return;
  if (!carried_.empty()) {
    logger_.warn(
        fmt::format("the data stops {} bytes into a frame of {}, which is dropped; check channels and format",
                    carried_.size(), format_.frame_bytes()));
    carried_.clear();
  }
  // At the end, an op may still hold what came before a gap, and may have to say that nothing came at all.
  if (std::exchange(is_in_segment_, false) || ending == Ending::end_of_stream) receiver_.drain(ending);
  if (uploader_ && ending == Ending::end_of_stream) uploader_->drain();
}

std::optional<Block> SinkPad::to_block(GstBuffer* buffer, std::int64_t first_frame) {
  const std::size_t frame_bytes = format_.frame_bytes();
  if (carried_.empty() && gst_buffer_get_size(buffer) % frame_bytes == 0) {
    if (const auto samples = samples_on(stream_.device(), buffer)) {
      const bool is_ready =
          samples->is_block && is_physical_ && samples->bytes.offset_bytes() % sizeof(float) == 0;
      if (is_ready) return Block{samples->bytes.as<float>(), format_.signal.channels(), first_frame};
      return uploader_->process(samples->bytes, first_frame);
    }
  }

  const Mapped mapped(buffer);
  std::span<const std::byte> bytes = mapped.bytes();
  const bool is_joined = !carried_.empty();
  if (is_joined) {
    carried_.insert(carried_.end(), bytes.begin(), bytes.end());
    bytes = carried_;
  }
  const std::size_t whole = bytes.size() - bytes.size() % frame_bytes;
  std::optional<Block> block;
  if (whole > 0) block = uploader_->process(bytes.first(whole), first_frame);
  if (is_joined) {
    carried_.erase(carried_.begin(), carried_.begin() + static_cast<std::ptrdiff_t>(whole));
  } else {
    carried_.assign(bytes.begin() + static_cast<std::ptrdiff_t>(whole), bytes.end());
  }
  return block;
}

}  // namespace dsp::gst
