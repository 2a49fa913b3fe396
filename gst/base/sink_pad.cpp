#include "gst/base/sink_pad.h"

#include "core/io/events/event_layout.h"
#include "gst/base/element.h"
#include "gst/base/origin_events.h"
#include "gst/dsp/context.h"
#include "gst/dsp/memory.h"

namespace dsp::gst {
namespace {

/// A GAP event without a duration is not a gap in the signal. It only lets sinks preroll.
double gap_s(GstEvent* event) {
  GstClockTime duration = 0;
  gst_event_parse_gap(event, nullptr, &duration);
  return GST_CLOCK_TIME_IS_VALID(duration) ? static_cast<double>(duration) / GST_SECOND : 0;
}

}  // namespace

bool SinkPad::is_format_event(GstEvent* event) {
  return GST_EVENT_TYPE(event) == GST_EVENT_CAPS || is_table_event(event) || is_origin_or_faults(event);
}

void SinkPad::propose_allocator(GstQuery* query) const {
  if (!state_ || !state_->context || !stream_of(state_->context).device().info().is_asynchronous()) return;
  gst_query_add_allocation_param(query, own(gst_dsp_allocator_new(state_->context)).get(), nullptr);
}

void SinkPad::start(Consumer& consumer, GstDspContext* context, BlockHook before_block) {
  Element& owner = *Element::of(element());
  state_.emplace(State{consumer, context, std::move(before_block), owner.logger(), owner.statistics(),
                       owner.bridge_s()});
}

void SinkPad::stop() noexcept {
  upstream_.set_timing(std::nullopt);
  state_.reset();
}

std::optional<std::int64_t> SinkPad::take(GstBuffer* buffer) {
  configure();
  if (!state_->format)
    fail(ErrorCode::format,
         "data came without caps; say what it is, with a parser or with caps on the source");
  if (!state_->has_origin) {
    // The source is not ours.
    set_origin({.timing = !is_live()                        ? Timing::none
                          : GST_BUFFER_PTS_IS_VALID(buffer) ? Timing::sampling
                                                            : Timing::arrival});
  }
  return state_->format->holds_events() ? take_events(buffer) : take_samples(buffer);
}

void SinkPad::set_origin(Origin origin) {
  origin.bridge_s = state_->bridge_s;
  origin.wanted_first_s = static_cast<double>(state_->wanted.start) / GST_SECOND;
  origin.wanted_end_s = static_cast<double>(state_->wanted.stop) / GST_SECOND;
  state_->has_origin = true;
  state_->consumer.set_origin(origin);
}

std::optional<std::int64_t> SinkPad::take_samples(GstBuffer* buffer) {
  State& state = *state_;
  const std::size_t size = gst_buffer_get_size(buffer), frame_bytes = state.format->frame_bytes();
  if (size == 0) {
    if (GST_BUFFER_IS_DISCONT(buffer)) state.clock.suspect_gap();
    return std::nullopt;
  }

  std::optional<GstClockTime> now;
  if (is_live()) now = gst_element_get_current_running_time(element());
  // Advance a copy of the clock, because the frames drained at a gap still need the old timestamps.
  FrameClock advanced = state.clock;
  const auto [first_frame, jump] = advanced.place(buffer, state.carried.size(), now);
  if (jump != 0) {
    state.statistics.count_gap(jump);
    drop_partial_frame();
    if (state.consumer.jump(first_frame - jump, first_frame)) state.statistics.count_bridged(jump);
  }
  state.clock = advanced;

  if (state.context && state.carried.empty() && size % frame_bytes == 0) {
    if (auto samples = samples_on(stream_of(state.context).device(), buffer))
      return push(
          {.first_frame = first_frame, .bytes = std::move(samples->bytes), .was_block = samples->is_block});
  }
  const Mapped mapped(buffer);
  std::span<const std::byte> bytes = mapped.bytes();
  std::vector<std::byte> joined = std::exchange(state.carried, {});
  if (!joined.empty()) {
    joined.insert(joined.end(), bytes.begin(), bytes.end());
    bytes = joined;
  }
  const std::size_t whole = bytes.size() - bytes.size() % frame_bytes;
  state.carried.assign(bytes.begin() + static_cast<std::ptrdiff_t>(whole), bytes.end());
  if (whole == 0) return std::nullopt;
  return push({.first_frame = first_frame, .borrowed = bytes.first(whole)});
}

std::int64_t SinkPad::push(StoredBlock block) {
  const auto frames = static_cast<std::int64_t>(block.size_bytes() / state_->format->frame_bytes());
  const std::int64_t time = begin_block(block.first_frame, block.first_frame + frames);
  state_->consumer.push(std::move(block));
  return time;
}

std::optional<std::int64_t> SinkPad::take_events(GstBuffer* buffer) {
  State& state = *state_;
  Events events{static_cast<std::int64_t>(GST_BUFFER_OFFSET(buffer)),
                static_cast<std::int64_t>(GST_BUFFER_OFFSET_END(buffer))};
  if (events.first_frame < 0 || events.end_frame < events.first_frame ||
      gst_buffer_get_size(buffer) % state.record_bytes != 0)
    fail(ErrorCode::format,
         "a buffer of events must hold whole records of {} bytes, and have its frames as offset and "
         "offset-end",
         state.record_bytes);
  events.unpack(Mapped(buffer).bytes(), state.record_bytes);

  std::optional<std::int64_t> time;
  // A detector that is still calibrating sends buffers that cover no frames.
  if (events.end_frame > events.first_frame) {
    const auto expected = std::exchange(state.events_end, events.end_frame);
    if (expected && *expected != events.first_frame) {
      state.statistics.count_gap(events.first_frame - *expected);
      state.consumer.jump(*expected, events.first_frame);
    }
    state.clock.anchor(buffer, events.first_frame);
    time = begin_block(events.first_frame, events.end_frame);
  }
  state.consumer.push(events);
  return time;
}

std::int64_t SinkPad::begin_block(std::int64_t first_frame, std::int64_t end_frame) {
  State& state = *state_;
  const Rate rate = state.format->signal.rate;
  state.statistics.count_block(end_frame - first_frame);
  if (is_live()) {
    const GstClockTime now = gst_element_get_current_running_time(element());
    const std::int64_t due = state.clock.running_origin() + nanoseconds(rate, end_frame);
    if (GST_CLOCK_TIME_IS_VALID(now))
      state.statistics.set_lag(static_cast<double>(static_cast<std::int64_t>(now) - due) / GST_SECOND);
  }
  const std::int64_t time = state.clock.origin() + nanoseconds(rate, first_frame);
  if (state.before_block) state.before_block(time);
  return time;
}

void SinkPad::take(GstEvent* event) {
  State& state = *state_;
  state.wanted.take(event);
  if (const auto origin = parse_origin_event(event, get())) set_origin(*origin);
  if (const Faults* faults = parse_faults_event(event)) {
    configure();
    state.consumer.note(*faults);
  }
  state.tracker.take(event);
  // Configure at once. A live source sends its table before it plays, so the kernels are loaded before the
  // first frame is due.
  if (is_table_event(event)) configure();
  switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_SEGMENT: {
      GstSegment segment;
      gst_event_copy_segment(event, &segment);
      segment.position = state.clock.segment().position;
      if (gst_segment_is_equal(&segment, &state.clock.segment())) break;
      end_segment(Ending::gap);
      gst_event_copy_segment(event, &segment);
      state.clock.set_segment(segment);
      publish_timing();
      break;
    }
    case GST_EVENT_GAP:
      configure();
      if (gap_s(event) > state.bridge_s) end_segment(Ending::gap);
      if (gap_s(event) > 0) state.clock.suspect_gap();
      break;
    case GST_EVENT_EOS:
    case GST_EVENT_SEGMENT_DONE:
      configure();
      end_segment(Ending::end_of_stream);
      state.clock.finish();
      break;
    case GST_EVENT_FLUSH_STOP:
      state.carried.clear();
      state.events_end.reset();
      state.clock.restart();
      state.consumer.flush();
      break;
    default:
      break;
  }
}

bool SinkPad::is_short_gap(GstEvent* event) const {
  return state_ && GST_EVENT_TYPE(event) == GST_EVENT_GAP && gap_s(event) > 0 &&
         gap_s(event) <= state_->bridge_s;
}

void SinkPad::configure() {
  State& state = *state_;
  auto format = state.tracker.take_change(state.logger);
  if (!format) return;
  format->is_live = is_live();
  if (format == state.format) return;
  end_segment(Ending::gap);

  format->is_live = is_upstream_live(get());
  state.format = std::move(format);
  state.clock.set_units(units());
  if (state.format->holds_events())
    state.record_bytes = EventLayout(state.format->events.fields).record_bytes;
  state.consumer.configure(*state.format);
  publish_timing();
}

void SinkPad::end_segment(Ending ending) {
  if (!state_->format) return;
  drop_partial_frame();
  state_->events_end.reset();
  state_->consumer.end_segment(ending);
}

void SinkPad::drop_partial_frame() {
  if (state_->carried.empty()) return;
  state_->logger.warn_of_loss(
      fmt::format("the data stops {} bytes into a frame of {}, which is dropped; check channels and format",
                  state_->carried.size(), state_->format->frame_bytes()));
  state_->carried.clear();
}

void SinkPad::set_output_timing(Rate output_rate, std::size_t latency_frames) {
  const GstClockTime latency = nanoseconds(units().rate, static_cast<std::int64_t>(latency_frames));
  const bool has_changed = std::exchange(state_->latency, latency) != latency;
  state_->output_rate = output_rate;
  publish_timing();
  if (has_changed && is_live())
    gst_element_post_message(element(), gst_message_new_latency(GST_OBJECT(element())));
}

void SinkPad::publish_timing() {
  if (!state_->output_rate) return;
  const bool counts_bytes = state_->clock.segment().format == GST_FORMAT_BYTES;
  upstream_.set_timing({{units(), *state_->output_rate, counts_bytes, state_->latency}});
}

}  // namespace dsp::gst
