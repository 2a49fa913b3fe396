#include "gst/base/source_element.h"

#include <algorithm>
#include <cmath>

#include "core/io/metadata.h"
#include "gst/base/origin_events.h"
#include "gst/base/src_pad.h"
#include "gst/dsp/memory.h"

namespace dsp::gst {

void SourceElement::init_class(GstElementClass* type, const Owned<GstCaps>& caps) {
  add_pad_template(type, GST_PAD_SRC, caps);
  GstBaseSrcClass* base_class = GST_BASE_SRC_CLASS(type);
  base_class->negotiate = [](GstBaseSrc* base) -> gboolean {
    auto& self = as<SourceElement>(base);
    return self.guarded([&] { self.negotiate(); });
  };
  // The source uses its own pool, whatever downstream proposes.
  base_class->decide_allocation = [](GstBaseSrc*, GstQuery* query) -> gboolean {
    while (gst_query_get_n_allocation_pools(query) > 0) gst_query_remove_nth_allocation_pool(query, 0);
    return TRUE;
  };
  base_class->is_seekable = [](GstBaseSrc* base) -> gboolean {
    const auto known = as<SourceElement>(base).plan();
    return known && known->can_seek();
  };
  base_class->do_seek = [](GstBaseSrc* base, GstSegment* segment) -> gboolean {
    return as<SourceElement>(base).seek(*segment);
  };
  base_class->event = [](GstBaseSrc* base, GstEvent* event) -> gboolean {
    // Refuse backward playback here, before GstBaseSrc flushes the stream for the seek.
    gdouble speed = 1;
    if (GST_EVENT_TYPE(event) == GST_EVENT_SEEK) {
      gst_event_parse_seek(event, &speed, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
    }
    return speed > 0 && parent_class<GstBaseSrcClass>(base)->event(
                            base, as<SourceElement>(base).from_start(retain(event)).get());
  };
  type->send_event = [](GstElement* element, GstEvent* event) -> gboolean {
    auto& self = as<SourceElement>(element);
    if (GST_EVENT_TYPE(event) == GST_EVENT_EOS) {
      self.is_told_to_end_ = true;
      // GstBaseSrc would end at once, without the markers that still wait.
      if (self.with_markers(&MarkerSource::close)) {
        gst_event_unref(event);
        return TRUE;
      }
    }
    return parent_class<GstElementClass>(element)->send_event(element, self.from_start(own(event)).release());
  };
  base_class->query = [](GstBaseSrc* base, GstQuery* query) -> gboolean {
    return as<SourceElement>(base).query(query);
  };
  base_class->get_times = [](GstBaseSrc* base, GstBuffer* buffer, GstClockTime* start, GstClockTime* end) {
    const auto known = as<SourceElement>(base).plan();
    *start = *end = known && known->is_paced() ? GST_BUFFER_PTS(buffer) + GST_BUFFER_DURATION(buffer)
                                               : GST_CLOCK_TIME_NONE;
  };
  base_class->create = [](GstBaseSrc* base, guint64, guint, GstBuffer** buffer) {
    auto& self = as<SourceElement>(base);
    GstFlowReturn flow = GST_FLOW_ERROR;
    self.guarded([&] { flow = self.create(buffer); });
    return flow;
  };
  base_class->unlock = [](GstBaseSrc* base) -> gboolean {
    as<SourceElement>(base).interruption().request_stop();
    return TRUE;
  };
  base_class->unlock_stop = [](GstBaseSrc* base) -> gboolean {
    auto& self = as<SourceElement>(base);
    const std::scoped_lock lock(self.lock_);
    self.interruption_ = {};
    return TRUE;
  };
}

SourceElement::SourceElement(GstElement* element) : Element(element) {
  gst_base_src_set_format(base(), GST_FORMAT_TIME);
  const GstPadProbeCallback at_end = [](GstPad*, GstPadProbeInfo* passing, gpointer self) {
    if (GST_EVENT_TYPE(passing->data) == GST_EVENT_EOS) static_cast<SourceElement*>(self)->finish();
    return GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(GST_BASE_SRC_PAD(base()), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, at_end, this, nullptr);
}

void SourceElement::start() {
  is_told_to_end_ = false;
  const SourceSettings settings = source_settings();
  OpenedSource opened = open({stream().device(), logger(), settings.block_frames, settings.is_live});
  journal()->set_metadata(opened.metadata);
  const Source::Traits& source = opened.source->traits();
  const Signal& signal = source.signal;
  const bool is_open_ended = source.is_open_ended();
  auto* const markers = dynamic_cast<MarkerSource*>(opened.source.get());
  auto caps = caps_of(source.events.fields.empty() ? MediaType::host_signal : MediaType::events,
                      {signal, source.format, source.events});
  set_plan(std::make_shared<Plan>(
      Plan{std::move(caps), signal.rate, source.frames, source.block_frames, settings.is_live, is_open_ended,
           settings.shows_progress && !settings.is_live && !is_open_ended, markers}));
  state_.emplace(State{std::move(opened), {settings, signal.rate, logger()}});
  gst_base_src_set_live(base(), settings.is_live);
  logger().inform(source.summary());
}

void SourceElement::stop() noexcept {
  set_plan(nullptr);
  if (state_) guarded([&] { state_->opened.source->report(); });
  state_.reset();
}

bool SourceElement::with_markers(const std::function<void(MarkerSource&)>& use) const {
  const std::scoped_lock lock(lock_);
  if (!plan_ || !plan_->markers) return false;
  use(*plan_->markers);
  return true;
}

std::stop_source SourceElement::interruption() const {
  const std::scoped_lock lock(lock_);
  return interruption_;
}

std::shared_ptr<const SourceElement::Plan> SourceElement::plan() const {
  const std::scoped_lock lock(lock_);
  return plan_;
}

void SourceElement::set_plan(std::shared_ptr<const Plan> plan) {
  const std::scoped_lock lock(lock_);
  plan_ = std::move(plan);
}

void SourceElement::negotiate() {
  GstPad* pad = GST_BASE_SRC_PAD(base());
  gst_base_src_set_caps(base(), agree_on_caps(pad, plan()->caps.get()).get());
  if (std::exchange(state_->has_sent_table, true)) return;
  const Source::Traits& source = state_->opened.source->traits();
  gst_pad_push_event(pad, new_table_event(source.format, source.signal.table).release());
  if (const auto& wanted = state_->opened.wanted) {
    const WantedTime time{nanoseconds(source.signal.rate, wanted->first),
                          nanoseconds(source.signal.rate, wanted->end)};
    gst_pad_push_event(pad, time.event().release());
  }
  gst_pad_push_event(pad, new_origin_event({.replay = plan()->is_live ? nullptr : state_->opened.replay,
                                            .start_s = state_->opened.start_s()},
                                           pad)
                              .release());
  if (!has_pipeline_failed()) state_->opened.on_accepted();
}

Owned<GstEvent> SourceElement::from_start(Owned<GstEvent> event) const {
  const auto known = plan();
  if (GST_EVENT_TYPE(event.get()) != GST_EVENT_SEEK || !known || !known->can_seek()) return event;
  gdouble speed = 1;
  GstFormat unit{};
  GstSeekFlags flags{};
  GstSeekType start_type{}, stop_type{};
  gint64 start = 0, stop = 0;
  gst_event_parse_seek(event.get(), &speed, &unit, &flags, &start_type, &start, &stop_type, &stop);
  if (unit != GST_FORMAT_DEFAULT || (start_type != GST_SEEK_TYPE_END && stop_type != GST_SEEK_TYPE_END))
    return event;
  const auto resolve = [end = known->frames.end](GstSeekType& type, gint64& frame) {
    if (type != GST_SEEK_TYPE_END) return;
    type = GST_SEEK_TYPE_SET;
    frame = end + std::clamp<gint64>(frame, -end, 0);
  };
  resolve(start_type, start);
  resolve(stop_type, stop);
  auto resolved = own(gst_event_new_seek(speed, unit, flags, start_type, start, stop_type, stop));
  if (resolved) gst_event_set_seqnum(resolved.get(), gst_event_get_seqnum(event.get()));
  return resolved ? std::move(resolved) : std::move(event);
}

void SourceElement::finish() {
  const auto known = plan();
  if (!known) return;
  guarded([&] { state_->opened.source->report(); });
  // A live stream of unknown length has no other end than being told to.
  if (is_told_to_end_ && !state_->has_ended && state_->next_frame < state_->end_frame &&
      !(known->is_live && known->is_open_ended)) {
    journal()->set_cut_short(true);
  }
}

bool SourceElement::seek(GstSegment& segment) {
  const auto known = plan();
  if (!known || segment.rate < 0) return false;
  const auto frame_at = [&](guint64 time) {
    const auto [lowest, last] = known->frames;
    return time > G_MAXINT64
               ? last
               : std::clamp(frames_in(known->rate, static_cast<std::int64_t>(time)), lowest, last);
  };
  const std::int64_t first = frame_at(segment.position), end = frame_at(segment.stop);
  if (!known->is_open_ended) state_->opened.source->seek({first, end});
  state_->next_frame = first;
  state_->end_frame = end;
  state_->has_ended = state_->has_sent_losses = false;
  journal()->set_cut_short(false);
  // Any other program has its own use for standard error.
  if (known->shows_progress && is_in_launcher()) {
    // Print whole lines, since gst-launch-1.0 overwrites the current line, and whole lines also suit log
    // files.
    state_->progress.emplace(known->rate, FrameSpan{first, end}, [this](const std::string& line) {
      std::fprintf(stderr, "%s: %s\n", GST_OBJECT_NAME(element()), line.c_str());
    });
  }
  // Round the segment's start and end to frames, so that sinks do not clip any.
  segment.time = nanoseconds(known->rate, first);
  segment.start = segment.position = known->is_live ? 0 : segment.time;
  if (GST_CLOCK_TIME_IS_VALID(segment.stop)) segment.stop = nanoseconds(known->rate, end);
  if (known->can_seek()) segment.duration = nanoseconds(known->rate, known->frames.end);
  return true;
}

void SourceElement::keep_up(const Plan& known) {
  Source& source = *state_->opened.source;
  std::int64_t waiting = source.waiting_frames();
  if (known.is_paced()) {
    const auto origin = state_->origin.time();
    const std::int64_t due = origin ? frames_in(known.rate, running_time() - *origin) : 0;
    waiting = std::clamp<std::int64_t>(due - (known.frames.end - waiting), 0, waiting);
  }
  statistics().set_lag(known.rate.seconds(waiting));
  if (const std::int64_t dropped = state_->lag_watch.judge(waiting); dropped > 0) source.skip(dropped);
}

bool SourceElement::anchor(const Plan& known, const Source::Chunk& chunk) {
  const std::int64_t first = nanoseconds(known.rate, chunk.first_frame), now = running_time();
  if (known.is_paced()) return !state_->origin.time() && state_->origin.sampled(first, now);
  if (!chunk.age_s) {
    announce_timing(Timing::arrival);
    return state_->origin.arrived(first, nanoseconds(known.rate, chunk.end_frame), now);
  }
  constexpr double day_s = 86400;
  const std::int64_t sampled = now - std::llround(std::clamp(*chunk.age_s, -day_s, day_s) * GST_SECOND);
  // A late marker may lead back to before the pipeline's start.
  if (state_->timing != Timing::sampling || known.markers)
    announce_timing(sampled < 0 ? Timing::pending : Timing::sampling);
  return state_->origin.sampled(first, sampled);
}

void SourceElement::announce_timing(Timing timing) {
  GstPad* pad = GST_BASE_SRC_PAD(base());
  if (std::exchange(state_->timing, timing) != timing)
    gst_pad_push_event(pad, new_origin_event({.timing = timing}, pad).release());
}

void SourceElement::announce_losses() {
  const auto& metadata = state_->opened.metadata;
  if (std::exchange(state_->has_sent_losses, true) || !metadata || metadata->losses.empty()) return;
  const Faults losses{state_->opened.source->traits().signal.channels(), metadata->losses};
  gst_pad_push_event(GST_BASE_SRC_PAD(base()), new_faults_event(losses).release());
}

GstFlowReturn SourceElement::create(GstBuffer** result) {
  const auto known = plan();
  if (known->markers) {
    known->markers->set_pipeline_age(static_cast<double>(running_time()) / GST_SECOND);
  } else if (known->is_live) {
    keep_up(*known);
  }
  const std::stop_token stop = interruption().get_token();
  auto chunk = state_->opened.source->next(stop);
  if (!chunk) {
    state_->opened.source->report();
    state_->has_ended = !stop.stop_requested();
    return stop.stop_requested() ? GST_FLOW_FLUSHING : GST_FLOW_EOS;
  }
  const std::int64_t first = chunk->first_frame, end = chunk->end_frame;
  announce_losses();
  const bool has_moved = known->is_live && anchor(*known, *chunk);
  const std::vector<std::byte>& records = chunk->records;
  auto buffer =
      !chunk->bytes.empty()
          ? new_buffer({std::move(chunk->bytes)})
          : own(records.empty() ? gst_buffer_new() : gst_buffer_new_memdup(records.data(), records.size()));
  stamp(buffer.get(), first, end, known->rate, state_->origin.time().value_or(0));
  if (has_moved) GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_RESYNC);
  if (const std::int64_t expected = std::exchange(state_->next_frame, end); expected != first) {
    GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_DISCONT);
    statistics().count_gap(first - expected);
  }
  statistics().count_block(end - first);
  if (state_->progress) state_->progress->reach(first);
  *result = buffer.release();
  return GST_FLOW_OK;
}

bool SourceElement::query(GstQuery* query) const {
  const auto known = plan();
  const auto length_in = [&](GstFormat unit) {
    return known->is_open_ended ? std::nullopt
                                : Units{known->rate}.convert(GST_FORMAT_DEFAULT, known->frames.end, unit);
  };
  GstFormat unit{};
  switch (known ? GST_QUERY_TYPE(query) : GST_QUERY_UNKNOWN) {
    case GST_QUERY_CAPS: {
      GstCaps* filter = nullptr;
      gst_query_parse_caps(query, &filter);
      GstCaps* caps = known->caps.get();
      gst_query_set_caps_result(query, own(gst_caps_intersect(filter ? filter : caps, caps)).get());
      return true;
    }
    case GST_QUERY_CONVERT:
      return Units{known->rate}.answer_convert(query);
    case GST_QUERY_DURATION:
      gst_query_parse_duration(query, &unit, nullptr);
      gst_query_set_duration(query, unit, length_in(unit).value_or(-1));
      return length_in(unit).has_value();
    case GST_QUERY_SEEKING:
      gst_query_parse_seeking(query, &unit, nullptr, nullptr, nullptr);
      gst_query_set_seeking(query, unit, known->can_seek() && length_in(unit), 0,
                            length_in(unit).value_or(-1));
      return true;
    case GST_QUERY_LATENCY:
      gst_query_set_latency(query, known->is_live,
                            known->is_live ? nanoseconds(known->rate, known->block_frames) : 0,
                            GST_CLOCK_TIME_NONE);
      return true;
    default:
      return parent_class<GstBaseSrcClass>(base())->query(base(), query);
  }
}

}  // namespace dsp::gst
