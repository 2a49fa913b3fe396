#include "gst/base/filter.h"

namespace dsp::gst {

Filter::Filter(GstElement* element, MediaType input, Changes changes)
    : Element(element),
      input_(input),
      changes_(changes),
      sink_(add_pad("sink")),
      source_(add_pad("src")),
      upstream_(sink_) {
  // What downstream then refuses is reported with both sides' caps, rather than as "not negotiated".
  GST_PAD_SET_ACCEPT_TEMPLATE(sink_);
  GST_PAD_SET_ACCEPT_INTERSECT(sink_);
  gst_pad_set_chain_function(sink_, [](GstPad*, GstObject* parent, GstBuffer* buffer) {
    return as<Filter>(parent).chain(own(buffer));
  });
  gst_pad_set_event_function(sink_, [](GstPad* pad, GstObject* parent, GstEvent* event) -> gboolean {
    if (!GST_EVENT_IS_SERIALIZED(event)) return gst_pad_event_default(pad, parent, event);
    return as<Filter>(parent).sink_event(own(event));
  });
  gst_pad_set_event_function(source_, [](GstPad* pad, GstObject* parent, GstEvent* event) -> gboolean {
    if (GST_EVENT_TYPE(event) != GST_EVENT_SEEK) return gst_pad_event_default(pad, parent, event);
    return as<Filter>(parent).upstream_.seek(own(event));
  });
  for (GstPad* pad : {sink_, source_}) {
    gst_pad_set_query_function(pad, [](GstPad* asked, GstObject* parent, GstQuery* query) -> gboolean {
      return as<Filter>(parent).query(asked, query);
    });
  }
}

Filter::Run::Run(Filter& filter)
    : sink_pad(filter.sink_, filter.stream(), filter.logger(), filter),
      src_pad(filter.source_, filter.output_media(), sink_pad.clock()) {}

void Filter::start() { run_.emplace(*this); }

void Filter::stop() noexcept {
  upstream_.set_timing(std::nullopt);
  run_.reset();
}

template <class Work>
void Filter::attempt(const Work& work) {
  if (!run_->has_failed) run_->has_failed = !guarded(work);
}

GstFlowReturn Filter::chain(Owned<GstBuffer> buffer) {
  attempt([&] { run_->sink_pad.take(buffer.get()); });
  return run_->has_failed ? GST_FLOW_ERROR : run_->src_pad.take_flow();
}

bool Filter::sink_event(Owned<GstEvent> event) {
  const GstEventType type = GST_EVENT_TYPE(event.get());
  const bool is_taken = type == GST_EVENT_CAPS || is_table_event(event.get());
  attempt([&] {
    run_->sink_pad.take(event.get());
    if (!run_->op) return;
    if (type == GST_EVENT_FLUSH_STOP) run_->op->reset();
    if (type == GST_EVENT_SEGMENT) publish_timing();
    // A device that fails on the last blocks must say so before the stream counts as whole.
    if (type == GST_EVENT_EOS) stream().finish();
  });
  return is_taken || run_->src_pad.forward(std::move(event));
}

bool Filter::query(GstPad* pad, GstQuery* query) {
  if (GST_QUERY_TYPE(query) == GST_QUERY_CAPS) return guarded([&] { answer_caps(pad, query); });
  if (pad == source_) {
    if (const auto is_answered = upstream_.answer(query)) return *is_answered;
  } else if (GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION) {
    SinkPad::propose_allocator(context(), query);
    return true;
  }
  return gst_pad_query_default(pad, GST_OBJECT(element()), query);
}

void Filter::answer_caps(GstPad* pad, GstQuery* query) const {
  const auto inputs = caps_of(input_), outputs = caps_of(output_media(), stored().format);
  if (pad == sink_) return gst::answer_caps(query, inputs.get(), source_, outputs.get(), changes_);
  gst::answer_caps(query, outputs.get(), sink_, inputs.get(), changes_);
}

void Filter::configure(const OpContext& setup) {
  // What the old op still holds, to learn from, has to leave under the old caps.
  if (std::exchange(run_->has_had_data, false)) drain(Ending::end_of_stream);
  run_->op.reset();
  run_->op = make_op(setup);
  publish_timing();
  const std::string more = run_->op->more_fields();
  const EventKind events{fmt::format("{}{}{}", event_fields, more.empty() ? "" : ",", more),
                         run_->op->units()};
  run_->src_pad.configure({setup.stream, run_->op->output(), setup.is_live, setup.logger, events}, stored());
}

template <class Work>
void Filter::step(std::int64_t first_frame, const Work& work) {
  const std::int64_t time =
      run_->sink_pad.clock().origin() + nanoseconds(run_->sink_pad.units().rate, first_frame);
  apply_changes(time);
  run_->has_had_data = true;
  work();
  run_->src_pad.end_block(time);
}

void Filter::process(const Block& block) {
  step(block.first_frame, [&] { run_->op->process(block, run_->src_pad); });
}

void Filter::take(const Events& events) {
  step(events.first_frame, [&] { run_->op->take(events, run_->src_pad); });
}

void Filter::drain(Ending ending) {
  run_->op->drain(ending, run_->src_pad);
  run_->src_pad.end_segment(ending);
}

void Filter::apply_changes(std::int64_t time) {
  if (gst_object_has_active_control_bindings(GST_OBJECT(element()))) {
    const GstSegment segment = run_->sink_pad.clock().time_segment();
    const GstClockTime stream_time = gst_segment_to_stream_time(&segment, GST_FORMAT_TIME, time);
    if (GST_CLOCK_TIME_IS_VALID(stream_time)) gst_object_sync_values(GST_OBJECT(element()), stream_time);
  }
  if (!values().take_change()) return;
  try {
    update(*run_->op);
  } catch (const Error& error) {
    // A slip of the hand must not end a recording.
    if (error.code() != ErrorCode::settings) throw;
    logger().warn(fmt::format("{}; the settings from before stay in force", error.what()));
  }
  publish_timing();
}

void Filter::publish_timing() {
  const Units input = run_->sink_pad.units();
  const GstClockTime latency = nanoseconds(input.rate, static_cast<std::int64_t>(run_->op->latency_frames()));
  const bool counts_bytes = run_->sink_pad.clock().segment().format == GST_FORMAT_BYTES;
  upstream_.set_timing({{input, run_->op->output().rate, counts_bytes, latency}});
  if (std::exchange(run_->latency, latency) != latency && run_->sink_pad.is_live()) {
    gst_element_post_message(element(), gst_message_new_latency(GST_OBJECT(element())));
  }
}

}  // namespace dsp::gst
