#include "gst/elements/base/source.h"

#include <algorithm>

#include "core/limits.h"
#include "gst/dsp/memory.h"
#include "gst/elements/base/emitter.h"

namespace dsp::gst {
namespace {

constexpr double live_block_s = 0.001;

std::int64_t choose_block_frames(const SourceSettings& settings, const Signal& signal, const Device& device) {
  if (settings.block_frames * signal.channels() > limits::buffer_elements) {
    fail(Fault::settings, "block-frames={} of {} channels is beyond the limit of {} samples in a buffer",
         settings.block_frames, signal.channels(), limits::buffer_elements);
  }
  if (settings.block_frames > 0) return settings.block_frames;
  const auto fitting = static_cast<std::int64_t>(preferred_block_frames(signal.channels(), device.limits()));
  return settings.is_live ? std::clamp<std::int64_t>(signal.rate.frames(live_block_s), 1, fitting) : fitting;
}

}  // namespace

void Source::init_class(GstElementClass* type) {
  add_pad_template(type, GST_PAD_SRC, caps_of(Medium::host_signal));
  GstBaseSrcClass* source = GST_BASE_SRC_CLASS(type);
  source->negotiate = [](GstBaseSrc* base) -> gboolean {
    auto& self = as<Source>(base);
    return self.guarded([&] { self.negotiate(); });
  };
  // The pool is our own, whatever downstream proposes.
  source->decide_allocation = [](GstBaseSrc*, GstQuery* query) -> gboolean {
    while (gst_query_get_n_allocation_pools(query) > 0) gst_query_remove_nth_allocation_pool(query, 0);
    return TRUE;
  };
  source->is_seekable = [](GstBaseSrc* base) -> gboolean { return !gst_base_src_is_live(base); };
  source->do_seek = [](GstBaseSrc* base, GstSegment* segment) -> gboolean {
    return as<Source>(base).seek(*segment);
  };
  source->event = [](GstBaseSrc* base, GstEvent* event) -> gboolean {
    // Refused here, a seek backwards has not yet flushed the stream.
    gdouble speed = 1;
    if (GST_EVENT_TYPE(event) == GST_EVENT_SEEK) {
      gst_event_parse_seek(event, &speed, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
    }
    return speed > 0 && parent_class<GstBaseSrcClass>(base)->event(base, event);
  };
  source->query = [](GstBaseSrc* base, GstQuery* query) -> gboolean { return as<Source>(base).query(query); };
  source->get_times = [](GstBaseSrc* base, GstBuffer* buffer, GstClockTime* start, GstClockTime* end) {
    *start = *end = gst_base_src_is_live(base) ? GST_BUFFER_PTS(buffer) + GST_BUFFER_DURATION(buffer)
                                               : GST_CLOCK_TIME_NONE;
  };
  source->create = [](GstBaseSrc* base, guint64, guint, GstBuffer** buffer) {
    auto& self = as<Source>(base);
    if (self.run_->reader->is_at_end()) {
      return self.guarded([&] { self.run_->recording->report(); }) ? GST_FLOW_EOS : GST_FLOW_ERROR;
    }
    return self.guarded([&] { *buffer = self.next_buffer().release(); }) ? GST_FLOW_OK : GST_FLOW_ERROR;
  };
}

Source::Source(GstElement* element) : Element(element) { gst_base_src_set_format(base(), GST_FORMAT_TIME); }

void Source::start() {
  const SourceSettings settings = source_settings();
  Device& device = stream().device();
  Supply supply = open();
  Selection selection(supply.recording->signal(), supply.select);
  StreamFormat format{selection.signal(), supply.recording->format()};
  const std::int64_t block_frames = choose_block_frames(settings, format.signal, device);
  const FrameSpan frames{supply.range.first, std::min(supply.range.end, supply.recording->frames())};
  set_plan(std::make_shared<Plan>(Plan{caps_of(Medium::host_signal, format), format.signal.rate, frames,
                                       block_frames, settings.is_live,
                                       settings.shows_progress && !settings.is_live}));
  const BlockReader::Settings reading{
      block_frames, BlockReader::gains_by_reading_ahead(device, block_frames * format.frame_bytes())};
  run_ = {std::move(format), supply.recording,
          std::make_unique<BlockReader>(device, supply.recording, std::move(selection), reading),
          std::move(supply.on_accepted)};
  gst_base_src_set_live(base(), settings.is_live);
  const Signal& signal = run_->format.signal;
  notices().inform(fmt::format("the signal lasts {:.6f} s, and has {} channels at {} Hz",
                               signal.rate.seconds(run_->recording->recorded_frames(frames)),
                               signal.channels(), signal.rate.hz()));
}

void Source::stop() noexcept {
  set_plan(nullptr);
  if (run_) guarded([&] { run_->recording->report(); });
  run_.reset();
}

std::shared_ptr<const Source::Plan> Source::plan() const {
  const std::scoped_lock lock(plan_lock_);
  return plan_;
}

void Source::set_plan(std::shared_ptr<const Plan> plan) {
  const std::scoped_lock lock(plan_lock_);
  plan_ = std::move(plan);
}

void Source::negotiate() {
  GstPad* pad = GST_BASE_SRC_PAD(base());
  gst_base_src_set_caps(base(), agree_on_caps(pad, plan()->caps.get()).get());
  if (!std::exchange(run_->has_sent_table, true)) {
    gst_pad_push_event(pad, new_table_event(run_->format.format, run_->format.signal.table).release());
    if (!has_pipeline_failed()) run_->on_accepted();
  }
}

bool Source::seek(GstSegment& segment) {
  const auto known = plan();
  if (!known || segment.rate < 0) return false;
  const auto frame_at = [&](guint64 time) {
    const auto [least, last] = known->frames;
    return time > G_MAXINT64
               ? last
               : std::clamp(frames_in(known->rate, static_cast<std::int64_t>(time)), least, last);
  };
  const std::int64_t first = frame_at(segment.position), end = frame_at(segment.stop);
  run_->reader->seek(first, end);
  run_->next_frame = first;
  // An application has its own way to show progress, and its own use for standard error.
  if (known->shows_progress && is_in_launcher()) {
    run_->progress.emplace(GST_OBJECT_NAME(element()), known->rate, FrameSpan{first, end});
  }
  // The segment begins and ends on frames, so that sinks clip none.
  segment.start = segment.time = segment.position = nanoseconds(known->rate, first);
  if (GST_CLOCK_TIME_IS_VALID(segment.stop)) segment.stop = nanoseconds(known->rate, end);
  if (!known->is_live) segment.duration = nanoseconds(known->rate, known->frames.end);
  return true;
}

Owned<GstBuffer> Source::next_buffer() {
  auto [bytes, first, end] = run_->reader->next();
  auto buffer = new_buffer({std::move(bytes)});
  stamp(buffer.get(), first, end, run_->format.signal.rate, 0);
  if (std::exchange(run_->next_frame, end) != first)
    GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_DISCONT);
  if (run_->progress) run_->progress->reach(first);
  return buffer;
}

bool Source::query(GstQuery* query) const {
  const auto known = plan();
  const auto length_in = [&](GstFormat unit) {
    return Units{known->rate}.convert(GST_FORMAT_DEFAULT, known->frames.end, unit);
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
      gst_query_set_seeking(query, unit, !known->is_live && length_in(unit), 0, length_in(unit).value_or(-1));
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
